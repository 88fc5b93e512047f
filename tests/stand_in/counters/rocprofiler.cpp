// rocprofiler-sdk's device counting. No package has the headers that declare most of these functions, or the
// description of a counter, so only their other types come from AMD's.
#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/registration.h>

#include <cstring>

#include "../machine.h"

namespace {

using Result = rocprofiler_status_t;
using Agent = rocprofiler_agent_id_t;
using Context = rocprofiler_context_id_t;
using Config = rocprofiler_counter_config_id_t;
using Counter = rocprofiler_counter_id_t;
using Choose = void (*)(Context, Agent, Result (*)(Context, Config), void *);

struct Description {
    Counter id;
    const char *name, *description, *block, *expression;
    uint8_t is_constant : 1, is_derived : 1;
};

struct Counts {
    size_t waves, written;
};

// A counter's id is its index. Its value is split among its instances.
const struct {
    const char *name;
    bool is_derived;
    size_t instances;
    double (*value)(const Counts &);
} COUNTERS[] = {
    {"SQ_WAVES", false, 2, [](auto &counts) -> double { return counts.waves; }},
    {"TCC_WRITE", false, 2048, [](auto &counts) -> double { return counts.written; }},
    {"TCC_WRITE_sum", true, 1, [](auto &counts) -> double { return counts.written; }},
    {"OccupancyPercent", true, 1, [](auto &counts) { return counts.written ? 62.5 : 0; }},
};
constexpr size_t MOST_COUNTERS = 3;

// An agent's id is 10 more than the device's ordinal, and a context's id is its index from 1.
constexpr int FIRST_GPU = 10;

struct Service {
    Agent agent;
    Choose choose;
    void *data;
    uint64_t config;
    bool is_started;
    Counts counts;
};

std::vector<Service> services;
std::map<uint64_t, std::pair<Agent, std::vector<Counter>>> configs;
uint64_t last_config;
bool has_joined, is_joining, was_late;

void watch(const Device &device, Done what, size_t amount) {
    for (Service &service : services) {
        if (device.architecture[0] != 'g' || int(service.agent.handle) != FIRST_GPU + device.ordinal)
            continue;
        service.counts.waves += what == Done::kernel ? amount / device.wave_size : 0;
        service.counts.written += what == Done::fill ? amount : 0;
    }
}

const bool is_watching = (watchers().push_back(watch), true);

template <class Body> Result answer(const char *name, Body body) {
    Call call(name);
    return Result(call.status ? call.status : body());
}

int breach(const std::string &what) { return misuse(INVALID_VALUE, what); }

Service &service_of(Context context) { return services.at(context.handle - 1); }

} // namespace

#define ANSWER(...)                                                                                          \
    return answer(__func__, [&]() -> int {                                                                   \
        __VA_ARGS__;                                                                                         \
        return SUCCESS;                                                                                      \
    })

extern "C" {

const char *rocprofiler_get_status_string(Result status) { return words_for(status); }

Result rocprofiler_force_configure(rocprofiler_configure_func_t configure) {
    ANSWER({
        if (std::exchange(has_joined, true)) return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
        was_late = count_of("hipGetDeviceCount");
        rocprofiler_client_id_t client{};
        auto *tool = configure(10000, "1.0.0", 0, &client);
        if (tool->size != sizeof *tool) return breach("a tool of another size");
        is_joining = true;
        tool->initialize(nullptr, tool->tool_data);
        is_joining = false;
    });
}

Result rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                          rocprofiler_query_available_agents_cb_t take, size_t bytes,
                                          void *data) {
    ANSWER({
        if (version != ROCPROFILER_AGENT_INFO_VERSION_0 || bytes > sizeof(rocprofiler_agent_v0_t))
            return breach("agents of another version");
        // The CPU, and then the GPUs in another order than HIP's.
        rocprofiler_agent_v0_t agents[3]{};
        const void *all[3];
        for (int i = 0; i < 3; i++) {
            const int ordinal = i % 2;
            agents[i].type = i ? ROCPROFILER_AGENT_TYPE_GPU : ROCPROFILER_AGENT_TYPE_CPU;
            agents[i].id.handle = i ? FIRST_GPU + ordinal : 1;
            agents[i].domain = PCI_DOMAIN, agents[i].location_id = (FIRST_BUS + ordinal) << 8;
            all[i] = &agents[i];
        }
        return take(version, all, 3, data);
    });
}

Result rocprofiler_create_context(Context *context) {
    ANSWER({
        if (!is_joining) return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
        if (context->handle) return ROCPROFILER_STATUS_ERROR_CONTEXT_ID_NOT_ZERO;
        services.emplace_back();
        context->handle = services.size();
    });
}

Result rocprofiler_configure_device_counting_service(Context context, rocprofiler_buffer_id_t buffer,
                                                     Agent agent, Choose choose, void *data) {
    ANSWER({
        if (!is_joining) return ROCPROFILER_STATUS_ERROR_CONFIGURATION_LOCKED;
        if (buffer.handle || agent.handle < FIRST_GPU) return breach("a service of no GPU, or with a buffer");
        if (setting("STAND_IN_UNPRIVILEGED", 0)) return ROCPROFILER_STATUS_ERROR_PERMISSION_DENIED;
        service_of(context) = {agent, choose, data};
    });
}

Result rocprofiler_iterate_agent_supported_counters(Agent agent,
                                                    Result (*take)(Agent, Counter *, size_t, void *),
                                                    void *data) {
    Counter all[] = {{0}, {1}, {2}, {3}};
    ANSWER(return take(agent, all, std::size(all), data));
}

Result rocprofiler_query_counter_info(Counter counter, rocprofiler_counter_info_version_id_t version,
                                      void *info) {
    ANSWER({
        if (version != ROCPROFILER_COUNTER_INFO_VERSION_0) return breach("a description of another version");
        auto &known = COUNTERS[counter.handle];
        *static_cast<Description *>(info) = {counter, known.name,      "what the\n  stand-in counts", "", "",
                                             0,       known.is_derived};
    });
}

Result rocprofiler_create_counter_config(Agent agent, Counter *counters, size_t count, Config *config) {
    ANSWER({
        if (config->handle) return breach("a configuration that extends another");
        if (count > MOST_COUNTERS) return ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT;
        configs[config->handle = ++last_config] = {agent, {counters, counters + count}};
        live("configurations")++;
    });
}

Result rocprofiler_destroy_counter_config(Config config) {
    ANSWER({
        for (Service &service : services)
            if (service.is_started && service.config == config.handle)
                return breach("a configuration in use");
        if (!configs.erase(config.handle)) return breach("a configuration that is dead");
        live("configurations")--;
    });
}

Result rocprofiler_start_context(Context context) {
    auto set_config = [](Context context, Config config) {
        return answer("rocprofiler_device_counting_agent_cb_t", [&]() -> int {
            Service &service = service_of(context);
            if (configs.at(config.handle).first.handle != service.agent.handle)
                return breach("another GPU's");
            return give(&service.config, config.handle);
        });
    };
    ANSWER({
        Service &service = service_of(context);
        if (was_late || !count_of("hipGetDeviceCount")) return ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED;
        if (std::exchange(service.is_started, true)) return breach("a context that is started twice");
        live("started-contexts")++;
        service.config = 0, service.counts = {};
        service.choose(context, service.agent, set_config, service.data);
    });
}

Result rocprofiler_stop_context(Context context) {
    ANSWER({
        if (!std::exchange(service_of(context).is_started, false)) return breach("a context that is stopped");
        live("started-contexts")--;
    });
}

Result rocprofiler_sample_device_counting_service(Context context, rocprofiler_user_data_t,
                                                  rocprofiler_counter_flag_t flags,
                                                  rocprofiler_counter_record_t *records, size_t *count) {
    ANSWER({
        Service &service = service_of(context);
        if (!service.is_started || !service.config || flags) return breach("a sample of nothing");
        size_t used = 0;
        for (Counter counter : configs.at(service.config).second) {
            auto &known = COUNTERS[counter.handle];
            for (size_t instance = 0; instance < known.instances; instance++) {
                if (used == *count) return ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES;
                records[used++] = {counter.handle << 48 | instance,
                                   known.value(service.counts) / known.instances};
            }
        }
        *count = used;
    });
}

// There are thousands of these calls in a read, so only that for a counter's first instance can be failed.
Result rocprofiler_query_record_counter_id(rocprofiler_counter_instance_id_t record, Counter *counter) {
    if (record << 16) return Result(give(&counter->handle, record >> 48));
    ANSWER(counter->handle = record >> 48);
}
}
