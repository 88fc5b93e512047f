// What the tests see and steer: counts, breaches of the rules, and failures on demand.
#include <cstdio>
#include <cstdlib>

#include "machine.h"

namespace {

// Never destroyed, because other threads may call while the process exits.
struct State {
    std::recursive_mutex lock;
    std::map<std::string, long> live, calls;
    std::set<Object *> objects;
    std::vector<void (*)(const Device &, Done, size_t)> watchers;
    std::string misuses, failing;
    long calls_before_failure = 0;
    int failure = 0;
} &state = *new State;

const char *keep(std::string text) {
    thread_local std::string kept;
    return (kept = std::move(text)).c_str();
}

const char *as_lines(const std::map<std::string, long> &counts) {
    std::string text;
    for (auto &[name, count] : counts) text += name + " " + std::to_string(count) + "\n";
    return keep(text);
}

} // namespace

Call::Call(const char *name) : lock(state.lock), status(SUCCESS) {
    state.calls[name]++;
    if (state.failing == name && state.calls_before_failure-- == 0) status = state.failure;
}

Status misuse(Status status, const std::string &what) {
    state.misuses += what + "\n";
    return status;
}

long &live(const std::string &kind) { return state.live[kind]; }

std::set<Object *> &objects() { return state.objects; }

void destroy(Object *object, const char *kind) {
    state.objects.erase(object);
    live(kind)--;
    delete object;
}

long count_of(const std::string &function) { return state.calls.count(function) ? state.calls[function] : 0; }

std::vector<void (*)(const Device &, Done, size_t)> &watchers() { return state.watchers; }

void tell_watchers(const Device &device, Done what, size_t amount) {
    for (auto *watcher : state.watchers) watcher(device, what, amount);
}

Status name_bus(char *name, int length, int ordinal) {
    snprintf(name, length, "%04X:%02X:00.0", PCI_DOMAIN, FIRST_BUS + ordinal);
    return SUCCESS;
}

int setting(const char *name, int otherwise) {
    const char *value = getenv(name);
    return value ? atoi(value) : otherwise;
}

const char *words_for(int status) {
    return status == OUT_OF_MEMORY ? "out of memory" : "the stand-in says no";
}

extern "C" {

// Lets `skipped` calls of a function pass, and fails the next with `status`. Says whether the failure that
// was asked for before has happened.
int stand_in_fail(const char *name, long skipped, int status) {
    std::lock_guard lock(state.lock);
    state.failing = name;
    state.failure = status;
    return std::exchange(state.calls_before_failure, skipped) < 0;
}

const char *stand_in_live() {
    std::lock_guard lock(state.lock);
    return as_lines(state.live);
}

const char *stand_in_calls() {
    std::lock_guard lock(state.lock);
    return as_lines(state.calls);
}

const char *stand_in_take_misuses() {
    std::lock_guard lock(state.lock);
    return keep(std::exchange(state.misuses, ""));
}
}
