// Reverses a group's numbers through a shared array, whose length is computed from the group's size.
#version 450
layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 7) const int halo = 2;
layout(binding = 0) buffer Out { uint seen[]; };
const uvec2 sides = gl_WorkGroupSize.yx * uvec2(1, 4);
const uint step = gl_WorkGroupSize.y > 1 ? 1u << 16 : 1u;
shared uint tile[(sides.x * sides.y / 4 + uint(2 * halo)) * step];

void main()
{
    uint i = gl_LocalInvocationIndex;
    tile[i + halo] = i;
    barrier();
    seen[i] = tile[gl_WorkGroupSize.x - 1 - i + halo];
}
