//! What an event set does with components that fail, or whose events take turns.

use std::cell::RefCell;
use std::sync::Arc;

use treadle_counters::{
    Component, Count, Error, Event, EventSet, Kind, Listing, Reading, Request, Session, Value, available,
    regions, register,
};

/// Each test has a thread, and so a world, of its own.
#[derive(Default)]
struct World {
    /// The component and the call that fail next.
    failing: Option<(&'static str, &'static str)>,
    sessions: usize,
    reading: Reading,
}

thread_local!(static WORLD: RefCell<World> = RefCell::default());

fn attempt(component: &'static str, call: &'static str) -> Result<(), Error> {
    let fails = WORLD.with_borrow_mut(|world| world.failing.take_if(|it| *it == (component, call)).is_some());
    if fails { Err(failure(call)) } else { Ok(()) }
}

fn failure(call: &'static str) -> Error {
    Error::Call { call, code: 7, words: "it was told to".into() }
}

fn show(value: impl Into<Value>, enabled: u64, running: u64) {
    WORLD.with_borrow_mut(|world| world.reading = Reading { value: value.into(), enabled, running });
}

struct Scripted(&'static str);

impl Component for Scripted {
    fn name(&self) -> &'static str {
        self.0
    }

    fn list(&self) -> Result<Vec<Listing>, Error> {
        Err(Error::Unavailable { what: self.0.into(), reason: "it has no list".into() })
    }

    fn check(&self, request: Request) -> Result<Vec<Event>, Error> {
        attempt(self.0, "check")?;
        let kind = |name| if name == "level" { Kind::Level } else { Kind::Total };
        Ok(request.names.iter().map(|name| Event::new(name, "", "", kind(name))).collect())
    }

    fn start(&self, _: Request) -> Result<Box<dyn Session>, Error> {
        attempt(self.0, "start")?;
        WORLD.with_borrow_mut(|world| world.sessions += 1);
        Ok(Box::new(Started(self.0)))
    }
}

struct Started(&'static str);

impl Session for Started {
    fn read(&mut self, readings: &mut [Reading]) -> Result<(), Error> {
        attempt(self.0, "read").map(|()| readings.fill(WORLD.with_borrow(|world| world.reading)))
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        _ = WORLD.try_with(|world| world.borrow_mut().sessions -= 1);
    }
}

const NAMES: [&str; 3] = ["first", "second", "third"];

fn set_of(events: &[&str]) -> EventSet {
    NAMES.into_iter().for_each(|name| register(Arc::new(Scripted(name))));
    let mut set = EventSet::default();
    set.add(events).unwrap();
    set
}

/// The error of an action in which one call fails.
fn failing<T>(
    component: &'static str,
    call: &'static str,
    action: impl FnOnce() -> Result<T, Error>,
) -> Error {
    WORLD.with_borrow_mut(|world| world.failing = Some((component, call)));
    action().err().expect("the failure was lost")
}

fn values(counts: Result<&[Count], Error>) -> Vec<f64> {
    counts.unwrap().iter().map(|count| count.value.as_float()).collect()
}

#[test]
fn any_call_may_fail_and_the_set_stays_usable() {
    let sessions = || WORLD.with_borrow(|world| world.sessions);
    for name in NAMES {
        let mut set = set_of(&["third:a", "first:a"]);
        let more = ["second:a", "first:b", "third:b"];
        assert_eq!(failing(name, "check", || set.add(&more)), failure("check"));
        assert_eq!(set.events().len(), 2);
        set.add(&more).unwrap();

        assert_eq!(failing(name, "start", || set.start()), failure("start"));
        assert_eq!((set.is_running(), sessions()), (false, 0));
        set.start().unwrap();

        show(5, 0, 0);
        let mut totals = [Value::Integer(1); 5];
        assert_eq!(failing(name, "read", || set.accum(&mut totals)), failure("read"));
        assert_eq!(failing(name, "read", || set.reset()), failure("read"));
        assert_eq!((totals, values(set.read())), ([Value::Integer(1); 5], vec![5.0; 5]));

        assert_eq!(failing(name, "read", || set.stop()), failure("read"));
        assert_eq!((set.is_running(), sessions()), (false, 0));
        assert_eq!(set.read(), Err(failure("read")));
        set.start().unwrap();
        assert_eq!(values(set.stop()), [5.0; 5]);
    }
}

#[test]
fn a_total_that_took_turns_is_scaled_over_its_own_interval() {
    let mut set = set_of(&["first:total", "first:level"]);
    let count = |value: i64, coverage| Count { value: value.into(), coverage };
    set.start().unwrap();
    show(100, 1000, 250);
    assert_eq!(set.read().unwrap(), [count(400, 0.25), count(100, 0.25)]);
    set.reset().unwrap();
    show(130, 1100, 300);
    assert_eq!(set.read().unwrap(), [count(60, 0.5), count(130, 0.5)]);
    set.reset().unwrap();
    show(130, 1200, 300);
    assert_eq!(set.read().unwrap()[0], count(0, 0.0));
    show(130 + (1 << 60) + 1, 1100 + (1 << 41), 300 + (1 << 40));
    assert_eq!(set.stop().unwrap()[0], count((1 << 61) + 2, 0.5));
}

#[test]
fn a_component_without_a_list_gives_its_reason() {
    set_of(&[]);
    let [Listing { event, reason }] = &available("second").unwrap()[..] else { panic!("not one row") };
    assert_eq!((&*event.name, reason.as_deref()), ("second:*", Some("it has no list")));
}

#[test]
fn saved_regions_say_what_was_estimated_and_leave_out_what_failed() {
    set_of(&[]);
    let folder = std::env::temp_dir().join(format!("treadle-regions-{}", std::process::id()));
    #[expect(unsafe_code, reason = "the settings are the environment's")]
    // SAFETY: no C code in this process reads the environment.
    unsafe {
        std::env::set_var("PAPI_OUTPUT_DIRECTORY", &folder);
        std::env::set_var("PAPI_EVENTS", "first:a");
    }
    let begin = |name| regions::Region::begin(name);
    assert_eq!(failing("first", "start", || begin("unstarted")), failure("start"));
    let lost = begin("lost").unwrap();
    assert_eq!(failing("first", "read", || lost.end()), failure("read"));
    let kept = begin("kept").unwrap();
    show(10, 40, 10);
    kept.end().unwrap();

    let text = std::fs::read_to_string(regions::save().unwrap().unwrap()).unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    let saved: serde_json::Value = serde_json::from_str(&text).unwrap();
    let regions = saved["threads"]["0"]["regions"].as_object().unwrap();
    assert_eq!(regions.keys().collect::<Vec<_>>(), ["1"]);
    assert_eq!([&regions["1"]["parent_region_id"], &regions["1"]["first:a"]], ["-1", "40"]);
    assert_eq!(saved["coverage"]["0"]["1"]["first:a"], 0.25);
}
