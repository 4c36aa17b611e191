#version 450
layout(local_size_x = 4, local_size_y = 4) in;
layout(binding = 0, rgba32f) uniform readonly image2D from;
layout(binding = 1) writeonly buffer span { vec4 to[]; };

void main()
{
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    to[at.y * 8 + at.x] = imageLoad(from, at);
}
