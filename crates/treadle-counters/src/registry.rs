//! The components, and which of them an event's name leads to.

use std::sync::Arc;

use crate::perf::Perf;
use crate::process::List;
use crate::user::User;
use crate::{Component, Error, Event, Kind, Listing};

static REGISTERED: List<Arc<dyn Component>> = List::new();

/// Adds a component for the rest of the process, unless there is one of its name.
pub fn register(component: Arc<dyn Component>) {
    if find(component.name()).is_none() {
        REGISTERED.find_or_add(|other| other.name() == component.name(), || component.clone());
    }
}

/// `perf` comes first. A set reads it first and starts it last, so that it sees little of the others' work.
pub fn components() -> impl Iterator<Item = &'static dyn Component> {
    let built_in: [&dyn Component; 2] = [&Perf, &User];
    built_in.into_iter().chain(REGISTERED.iter().map(|component| &**component))
}

/// A component's events under their full names. If it cannot list them, `component:*` has the reason.
pub fn available(component: &str) -> Result<Vec<Listing>, Error> {
    let Some(found) = find(component) else {
        let names = components().map(Component::name).collect::<Vec<_>>().join(", ");
        return Err(Error::Invalid(format!("there is no component {component:?}, only {names}")));
    };
    let mut listings = found.list().unwrap_or_else(|error| {
        vec![Listing { event: Event::new("*", "", "", Kind::Total), reason: Some(error.into_reason()) }]
    });
    for Listing { event, .. } in &mut listings {
        event.name = full_name(component, &event.name);
    }
    Ok(listings)
}

pub(crate) fn full_name(component: &str, name: &str) -> String {
    if component == Perf.name() && is_preset(name) { name.into() } else { format!("{component}:{name}") }
}

/// The component, and the name within it. There may be more colons between them, as PAPI has.
pub(crate) fn resolve(name: &str) -> Result<(&'static dyn Component, &str), Error> {
    let found = match name.split_once(':') {
        Some((component, rest)) => find(component).map(|component| (component, rest.trim_start_matches(':'))),
        None => is_preset(name).then_some((&Perf as &dyn Component, name)),
    };
    found.ok_or_else(|| Error::UnknownEvent(name.into()))
}

fn is_preset(name: &str) -> bool {
    name.starts_with("PAPI_")
}

fn find(name: &str) -> Option<&'static dyn Component> {
    components().find(|component| component.name() == name)
}
