// The Vulkan form of `constants` in bindings.c. One constant sets the group, and one an array's length.
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 3) const uint count = 1;
layout(constant_id = 4) const bool negates = false;
layout(constant_id = 9) const float scale = 1;
layout(binding = 0) buffer Out { float results[]; };
shared float tile[count];

void main()
{
    uint i = gl_LocalInvocationID.x;
    tile[count - 1 - i] = (negates ? -scale : scale) * float(count + i);
    barrier();
    results[i] = tile[count - 1 - i];
}
