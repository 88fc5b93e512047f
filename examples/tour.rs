//! Spreads a spot of heat over a plate, on the device that `TREADLE_DEVICE` names, or else on the CPU.
//!
//! `cargo run --release --example tour`

use treadle::algorithms::{count_if, max_element, reduce};
use treadle::counters::EventSet;
use treadle::{Array, Device, Program, Queue};

const SIDE: usize = 33;
const STEPS: usize = 10;

fn main() -> treadle::Result<()> {
    let device = Device::preferred()?;
    println!("on {device}, {}", device.properties().name);
    let diffuse = Program::new("heat.py", include_str!("heat.py"))?.kernel("diffuse")?;

    let mut heat = vec![0.0f64; SIDE * SIDE];
    heat[SIDE * SIDE / 2] = 1.0;
    let mut old = Array::from_slice(device, &[SIDE, SIDE], &heat)?;
    let mut new = Array::<f64>::zeros(device, &[SIDE, SIDE])?;

    let (queue, mut events) = (Queue::new(device)?, EventSet::new(&["kernel:flops"])?);
    events.start()?;
    for _ in 0..STEPS {
        queue.submit(&diffuse, [SIDE - 2, SIDE - 2], (&mut new, &old))?;
        std::mem::swap(&mut new, &mut old);
    }
    queue.wait()?;
    println!("flops: {}", events.stop()?[0].value);

    old.copy_to_slice(&mut heat)?;
    println!("total: {}", reduce(&heat).run::<f64>()?);
    println!("warm cells: {}", count_if(&heat, "lambda heat: heat > 0").run::<usize>()?);
    println!("warmest: {}", max_element(&heat).run::<usize>()?);

    // One row too many. The error shows the line and the work-item.
    let error = diffuse.launch([SIDE - 1, SIDE - 2], (&mut new, &old)).expect_err("the index is checked");
    println!("{error}");
    Ok(())
}
