// CUPTI's activity records and range profiler, with the names and types of NVIDIA's headers.
#include <cupti_activity.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cmath>
#include <cstring>

#include "../machine.h"

namespace {

template <class Body> CUptiResult answer(const char *name, Body body) {
    Call call(name);
    return CUptiResult(call.status ? call.status : int(body()));
}

int breach(const std::string &what) { return misuse(INVALID_VALUE, what); }

// Each record takes this much of a buffer, and so few fill one that tests see it happen.
constexpr size_t RECORD_BYTES = 512, RECORDS_IN_BUFFER = 3;
constexpr uint64_t KERNEL_TIME = 1000, COPY_TIME = 70;

CUpti_BuffersCallbackRequestFunc request;
CUpti_BuffersCallbackCompleteFunc complete;
std::set<int> recorded;
uint8_t *buffer;
size_t buffer_bytes, used_bytes;

int hand_back() {
    if (!buffer) return SUCCESS;
    live("buffers")--;
    complete(nullptr, 0, std::exchange(buffer, nullptr), buffer_bytes, std::exchange(used_bytes, 0));
    return SUCCESS;
}

template <class Record>
void keep(const Device &device, CUpti_ActivityKind kind, uint64_t time, Record record) {
    if (!recorded.count(kind)) return;
    if (used_bytes == RECORDS_IN_BUFFER * RECORD_BYTES) hand_back();
    if (size_t most; !buffer) {
        request(&buffer, &buffer_bytes, &most);
        live("buffers")++;
        if (reinterpret_cast<uintptr_t>(buffer) % 8) breach("a buffer that is not aligned");
    }
    record.kind = kind, record.deviceId = device.ordinal, record.start = 5, record.end = 5 + time;
    memcpy(buffer + std::exchange(used_bytes, used_bytes + RECORD_BYTES), &record, sizeof record);
}

struct Counts {
    size_t ranges, warps, written;
};

struct Metric {
    // Metrics of different groups need a pass each.
    std::set<int> groups;
    const char *unit;
    double (*value)(const Counts &);
};

const std::map<std::string, Metric> METRICS{
    {"sm__warps_launched.sum", {{0}, "warps", [](auto &counts) -> double { return counts.warps; }}},
    {"dram__bytes_write.sum", {{0}, "bytes", [](auto &counts) -> double { return counts.written; }}},
    {"sm__warps_active.avg.pct_of_peak_sustained_active",
     {{0}, "warps", [](auto &counts) -> double { return counts.written ? 62.5 : NAN; }}},
    {"lts__t_bytes.sum", {{1}, "bytes", [](auto &) { return 0.0; }}},
    {"l1tex__t_bytes.sum", {{0, 1}, "bytes", [](auto &) { return 0.0; }}},
};

struct Host : Object {
    std::set<std::string> names;
    std::set<int> groups;
};

enum class Phase { idle, configured, started, counting, stopped };

struct Profiler : Object {
    Phase phase = Phase::idle;
    Counts counts{}, *data = nullptr;
};

bool is_initialised;
Device no_device;
std::map<const Device *, Profiler *> profilers;

void watch(const Device &device, Done what, size_t amount) {
    if (device.architecture[0] != 's') return;
    if (what == Done::kernel) {
        keep(device, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, KERNEL_TIME, CUpti_ActivityKernel9{});
    } else if (what == Done::fill) {
        CUpti_ActivityMemset4 fill{};
        fill.bytes = amount;
        keep(device, CUPTI_ACTIVITY_KIND_MEMSET, COPY_TIME, fill);
    } else {
        CUpti_ActivityMemcpy6 copy{};
        copy.bytes = amount;
        copy.copyKind = what == Done::copy_in    ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                        : what == Done::copy_out ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                 : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
        keep(device, CUPTI_ACTIVITY_KIND_MEMCPY, COPY_TIME, copy);
    }
    if (Profiler *profiler = profilers[&device]; profiler && profiler->phase == Phase::counting) {
        profiler->counts.warps += what == Done::kernel ? amount / 32 : 0;
        profiler->counts.written += what == Done::fill ? amount : 0;
    }
}

const bool is_watching = (watchers().push_back(watch), true);

template <class Body> int with_host(void *handle, Body body) {
    auto *host = find<Host>(handle);
    return host ? int(body(*host)) : breach("a host object that is dead");
}

template <class Body> int step(void *handle, std::set<Phase> from, Phase to, Body body) {
    auto *profiler = find<Profiler>(handle);
    if (!profiler || !from.count(profiler->phase)) return breach("a range profiler's call out of turn");
    profiler->phase = to;
    return body(*profiler);
}

} // namespace

#define ANSWER(...) return answer(__func__, [&] { return __VA_ARGS__; })
// Defines a function of the profiler, whose one parameter is `p`.
#define PROFILER(function, Parameters, ...)                                                                  \
    CUptiResult function(Parameters *p) {                                                                    \
        return answer(#function, [&]() -> int {                                                              \
            if (p->structSize != Parameters##_STRUCT_SIZE || p->pPriv) return breach(#Parameters);           \
            if (!is_initialised && strcmp(#function, "cuptiProfilerInitialize")) return breach("too early"); \
            __VA_ARGS__;                                                                                     \
            return SUCCESS;                                                                                  \
        });                                                                                                  \
    }
#define HOST(...)                                                                                            \
    return with_host(p->pHostObject, [&](Host &host) -> int {                                                \
        __VA_ARGS__;                                                                                         \
        return SUCCESS;                                                                                      \
    })
#define STEP(from, to, ...)                                                                                  \
    return step(p->pRangeProfilerObject, from, to, [&](Profiler &it) -> int {                                \
        __VA_ARGS__;                                                                                         \
        return SUCCESS;                                                                                      \
    })

CUptiResult cuptiGetResultString(CUptiResult status, const char **words) {
    return CUptiResult(give(words, words_for(status)));
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend,
                                           CUpti_BuffersCallbackCompleteFunc take_back) {
    ANSWER(request = lend, complete = take_back, SUCCESS);
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    ANSWER(request ? (live("activities") += recorded.insert(kind).second, 0) : breach("no callbacks"));
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    ANSWER(live("activities") -= recorded.erase(kind), SUCCESS);
}
CUptiResult cuptiActivityFlushAll(uint32_t) { ANSWER(hand_back()); }
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t *dropped) {
    ANSWER(give(dropped, setting("STAND_IN_DROPPED", 0)));
}
CUptiResult cuptiActivityGetNextRecord(uint8_t *start, size_t bytes, CUpti_Activity **record) {
    uint8_t *next = *record ? reinterpret_cast<uint8_t *>(*record) + RECORD_BYTES : start;
    ANSWER(next < start + bytes ? int(give(record, next)) : CUPTI_ERROR_MAX_LIMIT_REACHED);
}

PROFILER(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, is_initialised = true)
PROFILER(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, p->pChipName = "GH100")
PROFILER(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params, {
    if (setting("STAND_IN_UNPRIVILEGED", 0)) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    if (p->pCounterAvailabilityImage)
        memset(p->pCounterAvailabilityImage, 7, p->counterAvailabilityImageSize);
    p->counterAvailabilityImageSize = 40;
})
PROFILER(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params, {
    if (strcmp(p->pChipName, "GH100") || p->pCounterAvailabilityImage[39] != 7) return breach("another chip");
    give(&p->pHostObject, make<Host>(no_device, "hosts"));
})
PROFILER(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params,
         HOST(destroy(&host, "hosts")))
PROFILER(cuptiProfilerHostGetMetricProperties, CUpti_Profiler_Host_GetMetricProperties_Params, HOST({
             const std::string start = p->pMetricName + std::string(".");
             auto found = METRICS.lower_bound(start);
             if (found == METRICS.end() || found->first.find(start)) return CUPTI_ERROR_INVALID_METRIC_NAME;
             p->pDescription = "what the stand-in counts", p->pDimUnit = found->second.unit;
         }))
PROFILER(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params, HOST({
             for (auto *name : std::vector(p->ppMetricNames, p->ppMetricNames + p->numMetrics)) {
                 if (!METRICS.count(name)) return CUPTI_ERROR_INVALID_METRIC_NAME;
                 host.names.insert(name);
                 for (int group : METRICS.at(name).groups) host.groups.insert(group);
             }
         }))
// A plan is one byte, which is its number of passes.
PROFILER(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params,
         HOST(p->configImageSize = 1))
PROFILER(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
         HOST(*p->pConfigImage = host.groups.size()))
PROFILER(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
         p->numOfPasses = *p->pConfigImage)
PROFILER(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params, HOST({
             auto &counts = *reinterpret_cast<const Counts *>(p->pCounterDataImage);
             if (p->rangeIndex >= counts.ranges) return breach("a range that the data lacks");
             for (size_t i = 0; i < p->numMetrics; i++) {
                 if (!host.names.count(p->ppMetricNames[i])) return breach("a metric that was not planned");
                 p->pMetricValues[i] = METRICS.at(p->ppMetricNames[i]).value(counts);
             }
         }))

PROFILER(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, {
    auto &device = *reinterpret_cast<Device *>(p->ctx);
    if (profilers[&device]) return breach("a second range profiler");
    give(&p->pRangeProfilerObject, profilers[&device] = make<Profiler>(device, "profilers"));
})
PROFILER(cuptiRangeProfilerDisable, CUpti_RangeProfiler_Disable_Params,
         STEP((std::set{Phase::idle, Phase::configured, Phase::stopped}), Phase::idle,
              profilers[it.device] = nullptr, destroy(&it, "profilers")))
PROFILER(cuptiRangeProfilerGetCounterDataSize, CUpti_RangeProfiler_GetCounterDataSize_Params,
         STEP({Phase::idle}, Phase::idle, p->counterDataSize = sizeof(Counts)))
PROFILER(cuptiRangeProfilerCounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
         STEP({Phase::idle}, Phase::idle, memset(p->pCounterData, 0, p->counterDataSize)))
PROFILER(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
         STEP({Phase::idle}, Phase::configured, {
             if (p->range != CUPTI_UserRange || p->replayMode != CUPTI_UserReplay || *p->pConfig != 1 ||
                 !p->maxRangesPerPass || !p->numNestingLevels || p->minNestingLevel != 1 ||
                 p->targetNestingLevel != 1)
                 return breach("a configuration under which one pass counts nothing");
             give(&it.data, p->pCounterDataImage);
         }))
PROFILER(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
         STEP({Phase::configured}, Phase::started, it.counts = {}))
PROFILER(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
         STEP({Phase::started}, Phase::counting, it.counts.ranges++))
PROFILER(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
         STEP({Phase::counting}, Phase::started))
PROFILER(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
         STEP({Phase::started}, Phase::stopped, p->isAllPassSubmitted = 1))
PROFILER(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
         STEP({Phase::stopped}, Phase::idle, {
             if (it.data->ranges) return breach("data that is full");
             *it.data = it.counts;
         }))
PROFILER(cuptiRangeProfilerGetCounterDataInfo, CUpti_RangeProfiler_GetCounterDataInfo_Params,
         p->numTotalRanges = reinterpret_cast<const Counts *>(p->pCounterDataImage)->ranges)
