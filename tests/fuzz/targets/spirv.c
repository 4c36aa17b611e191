// SPIR-V modules. What is read must be within the bounds that its users rely on, must not depend on
// where the instructions lie, and must let a launch's values be packed without loss.
#include "backends/vulkan/program.h"
#include "fuzz.h"

#define HEADER_BYTES 20
#define NOP 0x00010000U
#define MOST_IDS 4194303

static void check_bounds(const sm_spirv_shader *shader)
{
    REQUIRE(shader->group[0] && shader->group[1] && shader->group[2]);
    REQUIRE(shader->need_count <= SM_COUNT(shader->needs));
    REQUIRE(shader->binding_count <= SM_MAX_ARGUMENTS && shader->member_count <= SM_MAX_ARGUMENTS);
    uint64_t descriptors = 0, last = 0;
    for (size_t i = 0; i < shader->binding_count; i++) {
        const sm_spirv_binding *binding = &shader->bindings[i];
        bool is_buffer = binding->resource <= SM_SPIRV_UNIFORM_BLOCK;
        uint64_t rank = (uint64_t)binding->set << 32 | binding->number;
        REQUIRE(binding->count > 0 && (i == 0 || rank > last));
        REQUIRE(!is_buffer || (sm_is_power_of_two(binding->widest) && binding->widest <= 16 &&
                               binding->stride > 0));
        REQUIRE(!binding->shape == (is_buffer || binding->resource == SM_SPIRV_SAMPLER));
        descriptors += binding->count;
        last = rank;
    }
    REQUIRE(descriptors == shader->descriptor_count && descriptors <= SM_MAX_ARGUMENTS);
    REQUIRE(!shader->push_size || sm_is_power_of_two(shader->push_alignment));
    for (size_t i = 0; i < shader->member_count; i++)
        REQUIRE(shader->members[i].offset <= shader->push_size);
}

// Passes a span for each descriptor and a value for each member. Every byte of value i is i + 1.
static void check_packing(const sm_spirv_shader *shader)
{
    static unsigned char bytes[SM_MAX_ARGUMENTS][SM_SPIRV_MAX_PUSH_BYTES];
    static unsigned char packed[SM_SPIRV_MAX_PUSH_BYTES];
    sm_operand operands[SM_MAX_ARGUMENTS];
    size_t count = 0, values = 0;
    for (; values < shader->member_count; values++) {
        size_t size = SM_MAX(SM_MIN(shader->members[values].size, sizeof bytes[0]), 1);
        memset(bytes[values], (int)values + 1, size);
        operands[count++] = (sm_operand){SM_OPERAND_VALUE, .size = size, .value = bytes[values]};
    }
    while (count < SM_MIN(values + shader->descriptor_count, SM_COUNT(operands)))
        operands[count++] = (sm_operand){SM_OPERAND_MEMORY, .writes = true, .size = 4096};
    static sm_vk_program program;
    program.shader = *shader;
    program.push_bytes = (uint32_t)sm_round_up(shader->push_size, 4);
    sm_launch launch = {.program = &program.base, .operands = operands, .count = count};
    if (EXPLAINED(sm_vk_launch_check(NULL, &launch)) != SEAM_OK)
        return;
    sm_vk_pack_values(&launch, packed);

    sm_vk_descriptor descriptors[SM_MAX_ARGUMENTS];
    REQUIRE(sm_vk_match_descriptors(&launch, descriptors));
    for (size_t i = 0; i < shader->descriptor_count; i++)
        REQUIRE(descriptors[i].operand >= &operands[values + i] &&
                descriptors[i].operand < operands + count && !descriptors[i].binding->shape);
    size_t found[SM_MAX_ARGUMENTS + 1] = {0};
    for (size_t at = 0; at < program.push_bytes; at++)
        found[packed[at]]++;
    // Where members overlap, the last value may end in padding, which is not sent.
    for (size_t i = 0; i < values; i++)
        REQUIRE(found[i + 1] == operands[i].size ||
                (i + 1 == values && packed[program.push_bytes - 1] == values));
}

static seam_status read_copy(const uint8_t *data, size_t size, size_t nops, const char *wanted,
                             sm_spirv_shader *out)
{
    size_t header = SM_MIN(size, HEADER_BYTES), total = size + nops * 4;
    uint32_t *words = malloc(total);
    memcpy(words, data, header);
    for (size_t i = 0; i < nops; i++)
        words[HEADER_BYTES / 4 + i] = NOP;
    memcpy((char *)words + header + nops * 4, data + header, size - header);

    sm_spirv_value value = {.id = 3, .size = 4, .bytes = 5};
    sm_spirv_request request = {wanted, {48, 2, 1}, &value, 1};
    seam_status status = EXPLAINED(sm_spirv_read(words, total, &request, out));
    const char *entry = request.entry;
    REQUIRE(status == SEAM_OK || status == SEAM_ERROR_COMPILE || status == SEAM_ERROR_LIMIT ||
            status == SEAM_ERROR_INVALID);
    if (status == SEAM_OK) {
        REQUIRE(entry > (char *)words && entry + strlen(entry) < (char *)words + total);
        REQUIRE(strcmp(entry, wanted) == 0 || strcmp(entry, "main") == 0);
    }
    free(words);
    return status;
}

static bool same_interface(const sm_spirv_shader *a, const sm_spirv_shader *b)
{
    return memcmp(a->group, b->group, sizeof a->group) == 0 && a->local_bytes == b->local_bytes &&
           a->binding_count == b->binding_count && a->push_size == b->push_size &&
           a->positions == b->positions &&
           memcmp(a->descriptors, b->descriptors, sizeof a->descriptors) == 0 &&
           memcmp(a->members, b->members, sizeof a->members) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    // Notes for millions of ids are allowed, but ASan takes long to hand them out.
    uint32_t ids = 0;
    if (size >= HEADER_BYTES)
        memcpy(&ids, data + 12, sizeof ids);
    if (ids > 4096 && ids <= MOST_IDS)
        return 0;

    sm_spirv_shader shader, moved;
    const char *wanted = size % 8 ? "main" : "maim";
    seam_status status = read_copy(data, size, 0, wanted, &shader);
    if (size > HEADER_BYTES)
        REQUIRE(read_copy(data, size, 3, wanted, &moved) == status);
    if (status != SEAM_OK)
        return 0;
    REQUIRE(same_interface(&shader, &moved));
    check_bounds(&shader);
    if (shader.push_size <= SM_SPIRV_MAX_PUSH_BYTES)
        check_packing(&shader);
    return 0;
}
