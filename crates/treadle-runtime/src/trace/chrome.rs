//! Spans in the Trace Event Format of Chrome, which Perfetto opens.
//!
//! The host and each device are a *process* there. The host's tracks are its threads. A device's are its
//! queues, but the CPU's are the threads that launched, since those run at once whatever their queue.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::ops::Range;

use serde::Serialize;
use serde_json::json;

use super::{Kind, Span};
use crate::Device;

const HOST: usize = 1;

/// What the format calls a complete event. Times are in microseconds.
#[derive(Serialize)]
struct Event<'a> {
    name: &'a str,
    cat: &'a str,
    ph: char,
    pid: usize,
    tid: u64,
    ts: f64,
    dur: f64,
    args: Details<'a>,
}

#[derive(Clone, Copy, Serialize)]
struct Details<'a> {
    device: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<&'a str>,
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work_items: Option<u64>,
}

pub(super) fn write_chrome(spans: &[Span], file: impl Write) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    let process =
        |pid, name: &str| json!({"name": "process_name", "ph": "M", "pid": pid, "args": {"name": name}});
    write!(out, "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}", process(HOST, "host"))?;
    let (mut devices, mut tracks) = (Vec::<(Device, String)>::new(), BTreeMap::new());
    for span in spans {
        let index = devices.iter().position(|(device, _)| *device == span.device).unwrap_or_else(|| {
            devices.push((span.device, span.device.to_string()));
            devices.len() - 1
        });
        let (cat, on_host, on_device) = titles(span);
        let args = Details {
            device: &devices[index].1,
            stage: (span.kind == Kind::Compile).then_some(span.detail),
            kernel: (span.kind == Kind::Copy && !span.name.is_empty()).then_some(span.name),
            bytes: (span.kind == Kind::Copy).then_some(span.amount),
            work_items: (span.kind == Kind::Launch).then_some(span.amount),
        };
        let queue = span.queue.filter(|_| !span.device.is_host());
        let sides = [
            Some((&*on_host, HOST, None, span.host.clone())),
            span.on_device.clone().map(|time| (on_device, HOST + 1 + index, queue, time)),
        ];
        for (name, pid, queue, Range { start, end }) in sides.into_iter().flatten() {
            let tid = queue.map_or(span.thread.into(), |queue| queue.number);
            tracks.entry((pid, tid)).or_insert(queue);
            let (ts, dur) = (start as f64 / 1e3, (end - start) as f64 / 1e3);
            out.write_all(b",\n")?;
            serde_json::to_writer(&mut out, &Event { name, cat, ph: 'X', pid, tid, ts, dur, args })?;
        }
    }
    for (pid, (device, id)) in (HOST + 1..).zip(devices) {
        write!(out, ",\n{}", process(pid, &format!("{id} ({})", device.properties().name)))?;
    }
    for ((pid, tid), queue) in tracks {
        let name = queue.map_or_else(|| format!("thread {tid}"), |queue| queue.to_string());
        let track = json!({"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": {"name": name}});
        write!(out, ",\n{track}")?;
    }
    out.write_all(b"\n]}\n").and_then(|()| out.flush())
}

/// Its category, and its names on the host and on the device. Only a kernel that runs has the bare name.
fn titles(span: &Span) -> (&'static str, Cow<'static, str>, &'static str) {
    let verb = |verb| (verb, [verb, span.name].join(" ").into(), span.name);
    match span.kind {
        Kind::Compile => verb("compile"),
        Kind::Launch => verb("launch"),
        Kind::Run => verb("run"),
        Kind::Call => ("call", span.name.into(), span.name),
        Kind::Copy => ("copy", span.detail.into(), span.detail),
    }
}
