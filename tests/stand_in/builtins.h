// The builtins of NVRTC and of hipRTC, as their manuals describe them. No header is included, for speed.
#include "execute.h"

// Atomics need no lock, since one work-item runs at a time.
#define ATOMIC(name, new_value) \
    template <class T, class V, class... Orders> T name(T *place, V operand, Orders...) { \
        device::pause(); \
        const T old = *place, value = operand; \
        *place = new_value; \
        return old; \
    }

// CUDA

#define __global__
#define __device__
#define __noinline__
#define __launch_bounds__(...)
#define threadIdx device::item->in_group
#define blockIdx device::item->group

#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#define floor __builtin_floor
#define floorf __builtin_floorf
#define ceil __builtin_ceil
#define ceilf __builtin_ceilf
#define trunc __builtin_trunc
#define truncf __builtin_truncf
#define rint __builtin_rint
#define rintf __builtin_rintf
#define copysign __builtin_copysign
#define copysignf __builtin_copysignf
#define fma __builtin_fma
#define fmaf __builtin_fmaf

#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __uint_as_float(x) __builtin_bit_cast(float, unsigned(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

// PTX's `cvt` saturates. NaN gives the top bit alone, or zero if neither side has 64 bits.
template <class To, class From> To saturated(From x) {
    const To top = To(1ull << (8 * sizeof(To) - 1)), low = top < 0 ? top : 0, high = ~low;
    if (x != x) return sizeof(To) == 8 || sizeof(From) == 8 ? top : 0;
    return x <= From(low) ? low : x >= From(high) ? high : To(x);
}
#define __float2int_rz saturated<int, float>
#define __float2ll_rz saturated<long long, float>
#define __float2ull_rz saturated<unsigned long long, float>
#define __double2int_rz saturated<int, double>
#define __double2ll_rz saturated<long long, double>
#define __double2ull_rz saturated<unsigned long long, double>

ATOMIC(atomicExch, value)
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old &value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T, class U, class V> T atomicCAS(T *place, U expected, V value) {
    device::pause();
    const T old = *place;
    if (old == T(expected)) *place = value;
    return old;
}

#define __threadfence()
#define __threadfence_block()
#define __threadfence_system()
#define __syncthreads() device::barrier(false)
#define __barrier_sync(number) device::barrier(false)
#define __syncthreads_count(vote) device::barrier(vote)
#define __syncwarp(lanes) device::meet(unsigned(lanes), 0)

inline unsigned long ballot_of(const device::Meeting &meeting) {
    unsigned long votes = 0;
    for (int lane = 0; lane < 64; lane++) votes |= (meeting.values[lane] & 1ul) << lane;
    return votes & meeting.lanes;
}

inline unsigned __activemask() { return device::meet_active(0).lanes; }
inline unsigned __ballot_sync(unsigned lanes, int vote) { return ballot_of(device::meet(lanes, vote != 0)); }
inline unsigned __shfl_sync(unsigned lanes, unsigned value, int from) {
    return device::meet(lanes, value).values[from & 31];
}

// HIP. g++ ignores its attributes.

#define __builtin_amdgcn_workitem_id_x() threadIdx.x
#define __builtin_amdgcn_workitem_id_y() threadIdx.y
#define __builtin_amdgcn_workitem_id_z() threadIdx.z
#define __builtin_amdgcn_workgroup_id_x() blockIdx.x
#define __builtin_amdgcn_workgroup_id_y() blockIdx.y
#define __builtin_amdgcn_workgroup_id_z() blockIdx.z

#define __hip_atomic_load(place, ...) (device::pause(), *(place))
#define __hip_atomic_exchange atomicExch
#define __hip_atomic_fetch_add atomicAdd
#define __hip_atomic_fetch_min atomicMin
#define __hip_atomic_fetch_max atomicMax
#define __hip_atomic_fetch_and atomicAnd
#define __hip_atomic_fetch_or atomicOr
#define __hip_atomic_fetch_xor atomicXor
#define __hip_atomic_compare_exchange_strong(place, expected, value, ...) \
    (*(expected) = atomicCAS(place, *(expected), value))

#define __builtin_amdgcn_fence(...)
#define __builtin_amdgcn_s_barrier() device::barrier(false)

// These count the bits of a mask that are below this lane, in the lower and the upper half of a wave.
#define LANES_BELOW ((1ul << device::item->lane) - 1)
#define __builtin_amdgcn_mbcnt_lo(mask, more) (__builtin_popcount((mask) & LANES_BELOW) + (more))
#define __builtin_amdgcn_mbcnt_hi(mask, more) (__builtin_popcount((mask) & LANES_BELOW >> 32) + (more))

inline void __builtin_amdgcn_wave_barrier() { device::meet_active(0); }
inline unsigned long __builtin_amdgcn_ballot_w64(bool vote) { return ballot_of(device::meet_active(vote)); }
inline int __builtin_amdgcn_ds_bpermute(int byte, int value) {
    return device::meet_active(value).values[byte / 4u % device::item->wave_size];
}

// The way in.

template <class... Parameters> struct Exported {
    static constexpr unsigned long sizes[] = {sizeof(Parameters)..., 0};

    template <void (*kernel)(Parameters...), unsigned long... numbers> static void run(void **values) {
        kernel(*static_cast<Parameters *>(values[numbers])...);
    }

    template <void (*kernel)(Parameters...)> static constexpr Entry entry() {
        return {run<kernel, __integer_pack(sizeof...(Parameters))...>, sizes};
    }
};

template <class... Parameters> Exported<Parameters...> exported(void (*)(Parameters...));

#define EXPORT(kernel) extern "C" const Entry stand_in_entry = decltype(exported(kernel))::entry<kernel>();

#ifdef FOLLOW
// g++ calls these around each function. They are in the kernel's library, or libc's empty ones would be found.
#define HOOK extern "C" __attribute__((no_instrument_function)) void
HOOK __cyg_profile_func_enter(void *, void *site) { device::enter_call(site); }
HOOK __cyg_profile_func_exit(void *, void *) { device::leave_call(); }

#define for(...) \
    if (device::Loop loop; true) \
        for (__VA_ARGS__) \
            if (loop.next_trip(); true)
#endif
