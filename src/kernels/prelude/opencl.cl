// The kernel dialect in OpenCL C 1.2.
#define FUNCTION
#define SPAN_READABLE __global const uchar
#define SPAN_WRITABLE __global uchar
#define SPAN_PARAMETER(index, name, access) SPAN_##access *name##_bytes

#define KERNEL                                                                \
    __kernel __attribute__((reqd_work_group_size(GROUP_X, GROUP_Y, GROUP_Z))) \
    void ENTRY(SPAN_LIST(SPAN_PARAMETER) VALUES_PARAMETER)

#ifdef VALUES
#define VALUE_FIELD(name) uint name;
typedef struct { VALUES(VALUE_FIELD) } kernel_values;
#define VALUES_PARAMETER , kernel_values values
// The back end reads the struct's size from this, which spares it a second build.
__kernel __attribute__((reqd_work_group_size(sizeof(kernel_values), 1, 1))) void sm_size_of_kernel_values(int unused) {}
#else
#define VALUES_PARAMETER
#endif

#define GLOBAL_X ((uint)get_global_id(0))
#define GLOBAL_Y ((uint)get_global_id(1))
#define GLOBAL_Z ((uint)get_global_id(2))
#define GRID_X ((uint)get_global_size(0))
#define GRID_Y ((uint)get_global_size(1))
#define GRID_Z ((uint)get_global_size(2))
#define GROUP_ID ((uint)get_group_id(0))
#define LOCAL_ID ((uint)get_local_id(0))

#define LOAD8(span, at) ((uint)span##_bytes[at])
#define LOAD32(span, at) (*(__global const uint *)(span##_bytes + (at)))
#define LOAD128(span, at) (*(__global const uint4 *)(span##_bytes + (at)))
#define STORE8(span, at, value) (span##_bytes[at] = (uchar)(value))
#define STORE32(span, at, value) (*(__global uint *)(span##_bytes + (at)) = (value))
#define STORE128(span, at, value) (*(__global uint4 *)(span##_bytes + (at)) = (value))
#define ATOMIC_MIN(span, at, value) \
    atomic_min((volatile __global uint *)(span##_bytes + (at)), (uint)(value))
#define ATOMIC_ADD(span, at, value) \
    atomic_add((volatile __global uint *)(span##_bytes + (at)), (uint)(value))

#define UINT4(x, y, z, w) ((uint4)(x, y, z, w))
#define TO_UINT(value) ((uint)(value))
#define TO_FLOAT(value) ((float)(value))
#define AS_UINT(value) as_uint(value)
#define AS_FLOAT(value) as_float(value)

#define TEAM ((uint)GROUP_X)
#define TEAM_OF_ONE 0
#define LOCAL_ARRAY(name, words) __local uint name[words];
#define DECLARE_LOCALS LOCALS(LOCAL_ARRAY)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define LOCAL_ADD(array, index, value) atomic_add(&array[index], (uint)(value))
