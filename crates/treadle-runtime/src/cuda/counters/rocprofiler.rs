//! AMD's profiling library, rocprofiler-sdk: its functions, and how a tool joins it.
//!
//! A tool can make contexts only while it joins, which it does once, and before HIP starts. So it makes one
//! for each GPU, and they count nothing until they are started.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicU64};

use treadle_counters::Event;

use super::library::Library;
use super::table::{Address, Handle, Status, text_at};
use super::{Failure, Vendor, failed};
use crate::Error;

type Configure = extern "C" fn(u32, *const c_char, u32, Address) -> *mut Tool;
type TakeAgents = unsafe extern "C" fn(i32, *const *const AgentInfo, usize, *mut c_void) -> Status;
type TakeCounters = unsafe extern "C" fn(Handle, *const Handle, usize, *mut c_void) -> Status;
type Choose =
    unsafe extern "C" fn(Handle, Handle, unsafe extern "C" fn(Handle, Handle) -> Status, *mut c_void);

functions!(Functions {
    describe: "" "rocprofiler_get_status_string" (Status) -> *const c_char;
    join: "" "rocprofiler_force_configure" (Configure) -> Status;
    agents: "" "rocprofiler_query_available_agents" (i32, TakeAgents, usize, *mut c_void) -> Status;
    create_context: "" "rocprofiler_create_context" (*mut Handle) -> Status;
    serve: "" "rocprofiler_configure_device_counting_service"
        (Handle, Handle, Handle, Choose, *mut c_void) -> Status;
    counters: "" "rocprofiler_iterate_agent_supported_counters" (Handle, TakeCounters, *mut c_void) -> Status;
    counter_info: "" "rocprofiler_query_counter_info" (Handle, i32, *mut CounterInfo) -> Status;
    create_config: "" "rocprofiler_create_counter_config" (Handle, *mut Handle, usize, *mut Handle) -> Status;
    destroy_config: "" "rocprofiler_destroy_counter_config" (Handle) -> Status;
    start: "" "rocprofiler_start_context" (Handle) -> Status;
    stop: "" "rocprofiler_stop_context" (Handle) -> Status;
    sample: "" "rocprofiler_sample_device_counting_service"
        (Handle, u64, i32, *mut Record, *mut usize) -> Status;
    counter_of: "" "rocprofiler_query_record_counter_id" (u64, *mut Handle) -> Status;
});

numbers! {
    LOCKED: "ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED" 16;
    TOO_LATE: "ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED" 22;
    NO_ROOM: "ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES" 29;
    TOO_MANY: "ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT" 38;
    NOT_SUPPORTED: "ROCPROFILER_STATUS_ERROR_AGENT_ARCH_NOT_SUPPORTED" 39;
    NO_PERMISSION: "ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED" 40;
    AGENT_VERSION: "ROCPROFILER_AGENT_INFO_VERSION_0" 1;
    COUNTER_VERSION: "ROCPROFILER_COUNTER_INFO_VERSION_0" 1;
    GPU: "ROCPROFILER_AGENT_TYPE_GPU" 2;
    AT_ONCE: "ROCPROFILER_COUNTER_FLAG_NONE" 0;
}

structures! {
    Tool "rocprofiler_tool_configure_result_t" {
        size "size": usize,
        initialise "initialize": Option<extern "C" fn(Address, Address) -> i32>,
        finalise "finalize": Address,
        data "tool_data": Address
    }
    AgentInfo "rocprofiler_agent_v0_t" {
        size "size": u64, id "id": Handle, sort "type": i32, unused "": [u32; 22],
        location "location_id": u32, domain "domain": u32
    }
    CounterInfo "rocprofiler_counter_info_v0_t" {
        id "id": Handle,
        name "name": *const c_char,
        description "description": *const c_char,
        block "block": *const c_char,
        expression "expression": *const c_char,
        is_constant_or_derived "": u8
    }
    Record "rocprofiler_counter_record_t" { id "id": u64, value "counter_value": f64, unused "": [u64; 3] }
}

static API: OnceLock<Api> = OnceLock::new();
static AGENTS: OnceLock<Result<Vec<Agent>, Failure>> = OnceLock::new();

pub(super) struct Api {
    pub(super) functions: Functions,
}

/// A GPU as the library knows it.
pub(super) struct Agent {
    pub(super) info: AgentInfo,
    pub(super) context: Result<Handle, Failure>,
    pub(super) counters: OnceLock<Vec<(Handle, Event)>>,
    /// What the context counts when it next starts, and whether the library took that.
    config: AtomicU64,
    answer: AtomicI32,
}

pub(super) fn join() -> Result<(&'static Api, &'static [Agent]), Failure> {
    static JOINED: OnceLock<Result<&Api, Failure>> = OnceLock::new();
    let api = JOINED.get_or_init(|| Ok(load()?)).clone()?;
    let agents =
        AGENTS.get().ok_or_else(|| Failure::Unavailable("rocprofiler-sdk did not call us".into()))?;
    Ok((api, agents.as_ref().map_err(Failure::clone)?))
}

fn load() -> Result<&'static Api, Error> {
    let library = Library::find(Vendor::Amd, &["librocprofiler-sdk.so.1"], None)
        .map_err(|reason| Error::Unavailable(format!("{reason}; hardware counters need ROCm 7 or later")))?;
    let api = API.get_or_init(|| Api { functions: Functions::new(&library, Vendor::Amd) });
    // HIP looks for the library among the global symbols.
    library.file(api.functions.join.name).map(|file| Library::open(&file, libc::RTLD_GLOBAL));
    // SAFETY: the callback has the type that the library asks for.
    unsafe { call!(api, join(configure)) }.map(|()| api)
}

extern "C" fn configure(_: u32, _: *const c_char, _: u32, _: Address) -> *mut Tool {
    // The library keeps it for the life of the process.
    Box::leak(Box::new(Tool { size: size_of::<Tool>(), initialise: Some(initialise), ..Tool::default() }))
}

extern "C" fn initialise(_: Address, _: Address) -> i32 {
    let agents = API.get().map(|api| AGENTS.get_or_init(|| api.agents()));
    if matches!(agents, Some(Ok(_))) { 0 } else { -1 }
}

impl Api {
    fn agents(&self) -> Result<Vec<Agent>, Failure> {
        unsafe extern "C" fn take(
            _: i32,
            all: *const *const AgentInfo,
            count: usize,
            to: *mut c_void,
        ) -> Status {
            // SAFETY: the library gives so many agents, and the list below.
            unsafe { (*to.cast::<Vec<AgentInfo>>()).extend((0..count).map(|index| **all.add(index))) };
            0
        }
        let mut all = Vec::<AgentInfo>::new();
        // SAFETY: the callback runs during the call.
        unsafe { call!(self, agents(AGENT_VERSION, take, size_of::<AgentInfo>(), (&raw mut all).cast())) }?;
        let agent = |info: AgentInfo| {
            let mut context = 0;
            // SAFETY: the pointer is to a local. With no buffer, samples come only to their caller.
            let made = unsafe {
                call!(self, create_context(&mut context))
                    .and_then(|()| call!(self, serve(context, 0, info.id, choose, null_mut())))
            };
            let context = made.map(|()| context).map_err(Failure::from);
            Agent { info, context, counters: OnceLock::new(), config: 0.into(), answer: 0.into() }
        };
        Ok(all.into_iter().filter(|info| info.sort == GPU).map(agent).collect())
    }

    pub(super) fn counters(&self, agent: &Agent) -> Result<Vec<Handle>, Error> {
        unsafe extern "C" fn take(_: Handle, all: *const Handle, count: usize, to: *mut c_void) -> Status {
            // SAFETY: the library gives so many counters, and the list below.
            unsafe { (*to.cast::<Vec<Handle>>()).extend((0..count).map(|index| *all.add(index))) };
            0
        }
        let mut all = Vec::<Handle>::new();
        // SAFETY: the callback runs during the call.
        unsafe { call!(self, counters(agent.info.id, take, (&raw mut all).cast())) }.map(|()| all)
    }

    pub(super) fn failure(&self, call: &'static str, code: Status) -> Error {
        // SAFETY: `describe` gives null or a static string.
        let words =
            unsafe { text_at(self.functions.describe.address.map(|it| it(code)).unwrap_or_default()) };
        let advice = match code {
            LOCKED | TOO_LATE => {
                Some("make the event set before anything uses the GPU, and under no other profiler")
            }
            NOT_SUPPORTED => Some("rocprofiler-sdk cannot count on this GPU"),
            NO_PERMISSION => Some("hardware counters need CAP_PERFMON"),
            _ => None,
        };
        failed(call, code, words, advice)
    }
}

impl Agent {
    /// Call this before its context starts, and `refusal` after.
    pub(super) fn offer(&self, config: Handle) {
        self.config.store(config, SeqCst);
        self.answer.store(0, SeqCst);
    }

    pub(super) fn refusal(&self) -> Option<Status> {
        Some(self.answer.load(SeqCst)).filter(|&code| code != 0)
    }
}

/// The library asks this, as a context starts, what to count.
unsafe extern "C" fn choose(
    context: Handle,
    agent: Handle,
    set_config: unsafe extern "C" fn(Handle, Handle) -> Status,
    _: *mut c_void,
) {
    if let Some(agent) = AGENTS.get().into_iter().flatten().flatten().find(|it| it.info.id == agent) {
        // SAFETY: this is the one time at which it may be called.
        agent.answer.store(unsafe { set_config(context, agent.config.load(SeqCst)) }, SeqCst);
    }
}
