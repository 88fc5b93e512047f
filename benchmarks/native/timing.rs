//! As `timing.py`.

use std::time::{Duration, Instant};

use treadle::{Array, Device, Program, Result, algorithms};

const LARGE: usize = 1 << 22;
const SIDE: usize = 1024;
const SMALL: usize = 16;
const SECONDS: f64 = 0.15;

fn least_seconds<T>(calls: u32, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    work()?;
    let (mut best, end) = (f64::INFINITY, Instant::now() + Duration::from_secs_f64(SECONDS));
    while let start = Instant::now()
        && start < end
    {
        (0..calls).try_for_each(|_| work().map(drop))?;
        best = best.min(start.elapsed().as_secs_f64() / f64::from(calls));
    }
    Ok(best)
}

fn report<T: Into<f64>>(name: &str, seconds: f64, result: Vec<T>) {
    println!("{name}\t{seconds}\t{}", result.into_iter().map(Into::into).sum::<f64>());
}

fn main() -> Result<()> {
    let program = Program::new("kernels.py", include_str!("kernels.py"))?;
    let (add, mandelbrot) = (program.kernel("add")?, program.kernel("mandelbrot")?);
    let integers = || Array::<u32>::zeros(Device::CPU, &[LARGE]);
    let floats = |count| Array::<f64>::zeros(Device::CPU, &[count]);
    let (mut keys, mut ordered) = (integers()?, integers()?);
    let (mut x, mut out, mut image) = (floats(LARGE)?, floats(LARGE)?, floats(SIDE * SIDE)?);
    let (ones, mut twos) = (vec![1.0; SMALL], vec![0.0f64; SMALL]);
    program.kernel("scramble")?.launch(LARGE, (&mut keys, &mut x))?;
    report(
        "mandelbrot",
        least_seconds(1, || mandelbrot.launch([SIDE, SIDE], (&mut image,)))?,
        image.to_vec()?,
    );
    report("add", least_seconds(1, || add.launch(LARGE, (&mut out, &x, &x)))?, out.to_vec()?);
    report(
        "inclusive_scan",
        least_seconds(1, || algorithms::inclusive_scan(&x).write(&mut out))?,
        out.to_vec()?,
    );
    report("sort", least_seconds(1, || algorithms::sort(&keys).write(&mut ordered))?, ordered.to_vec()?);
    report("small launch", least_seconds(1000, || add.launch(SMALL, (&mut twos, &ones, &ones)))?, twos);
    Ok(())
}
