// Adds 1 to each byte of triples of words, as far as length() allows.
#version 450
layout(local_size_x = 16) in;
struct Triple { uint words[3]; };
layout(binding = 0) buffer Data { uint header; Triple triples[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i == 0)
        header += 0x01010101;
    for (uint k = 0; k < 3 && i < triples.length(); k++)
        triples[i].words[k] += 0x01010101;
}
