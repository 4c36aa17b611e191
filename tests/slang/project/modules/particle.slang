struct Label {
    int16_t kind;
    uint8_t flags[2];
};

struct Particle {
    float3 position;
    int id;
    float4 velocity;
    int64_t age;
    Label labels[2];
};

struct Settings {
    float step;
    int offsets[5];
};
