// Adds to all that length() allows: of quads and then single words, or of pairs alone.
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Quads { uvec4 quads[]; };
layout(binding = 0) buffer Words { uint words[]; };
layout(binding = 1) buffer Pairs { uvec2 pairs[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < quads.length())
        quads[i] += 1;
    if (i < words.length() && i >= 4 * quads.length())
        words[i] += 1;
    if (i < pairs.length())
        pairs[i] += 1;
}
