// Writes out values that may be given in several ways.
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) writeonly buffer Out { uint seen[]; };
layout(push_constant) uniform Values { uvec3 loose; uvec3 tight; uint after; uvec2 list[2]; };

void main()
{
    uint all[] = {loose.x, loose.z, tight.x, tight.z, after, list[0].x, list[1].y};
    for (int i = 0; i < 7; i++)
        seen[i] = all[i];
}
