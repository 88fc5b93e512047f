//! How the vendors' structures and constants are declared. As in `table`, each declaration also keeps its own
//! description, for the test that holds it against the headers.

/// Our name and the vendor's, our size, and the vendor's name, the offset and the size of each field.
#[cfg(test)]
pub(super) type Layout = ([&'static str; 2], usize, &'static [(&'static str, usize, usize)]);

/// Declares structures, or their first fields. A field that the vendor calls `""` stands for unused ones.
macro_rules! structures {
    ($($ours:ident $theirs:literal { $($field:ident $name:literal: $type:ty),* })*) => {
        $(
            #[derive(Clone, Copy, Default)]
            #[repr(C)]
            pub(super) struct $ours {
                $(pub(super) $field: $type,)*
            }
        )*

        #[cfg(test)]
        pub(super) const LAYOUTS: &[super::structure::Layout] = &[$((
            [stringify!($ours), $theirs],
            size_of::<$ours>(),
            &[$(($name, std::mem::offset_of!($ours, $field), size_of::<$type>())),*],
        )),*];
    };
}

/// Declares the numbers of a library that has no twin at the other vendor's.
macro_rules! numbers {
    ($($ours:ident: $theirs:literal $value:literal;)*) => {
        $(pub(super) const $ours: i32 = $value;)*

        #[cfg(test)]
        pub(super) const NUMBERS: &[(&str, i32)] = &[$(($theirs, $ours)),*];
    };
}
