// Images, and copies between their boxes and laid-out pieces.
#include "operations.h"

enum {
    MOST_WIDTH = 16,
    MOST_HEIGHT = 8,
    MOST_LAYERS = 2
};
_Static_assert(MOST_WIDTH *MOST_HEIGHT *MOST_LAYERS * 16 <= PICTURE_BYTES, "room for RGBA32F");

static bool create_picture(world *w, picture *p)
{
    seam_image_desc desc = {.format = SEAM_FORMAT_R8 + (seam_format)pick(w, SEAM_FORMAT_R32U)};
    desc.width = 1 + pick(w, MOST_WIDTH);
    desc.height = 1 + pick(w, MOST_HEIGHT);
    desc.layers = pick(w, MOST_LAYERS + 1);
    p->on = !pick(w, 4);
    memset(p->truth, 0, sizeof p->truth);
    seam_status status = seam_image_create(w->timelines[p->on].device, &desc, &p->image);
    if (status != SEAM_ERROR_UNSUPPORTED)
        OK(status);
    return p->image != NULL;
}

bool do_new_image(world *w)
{
    if (!has_all_operations())
        return false;
    picture *p = &w->pictures[pick(w, PICTURES)];
    seam_image *old = p->image;
    p->image = NULL;
    OK(seam_image_release(old));
    return create_picture(w, p);
}

static void pick_stretch(world *w, size_t whole, size_t *first, size_t *count)
{
    *count = pick(w, 2) ? whole : 1 + pick(w, whole);
    *first = pick(w, whole - *count + 1);
}

// `texels` receives how the box lies in the picture's truth.
static seam_region pick_box(world *w, const picture *p, seam_layout *texels)
{
    seam_region all = seam_image_all(p->image), box = all;
    pick_stretch(w, all.width, &box.x, &box.width);
    pick_stretch(w, all.height, &box.y, &box.height);
    pick_stretch(w, all.layers, &box.layer, &box.layers);
    *texels = seam_format_layout(seam_image_describe(p->image).format, all.width, all.height);
    texels->offset = box.x * (size_t)texels->x_stride + box.y * (size_t)texels->y_stride +
                     box.layer * (size_t)texels->item_stride;
    texels->width = box.width;
    texels->height = box.height;
    texels->items = box.layers;
    return box;
}

static bool copy_box(world *w, bool to_image)
{
    picture *p = &w->pictures[pick(w, PICTURES)];
    if (!has_all_operations() || (!p->image && !create_picture(w, p)))
        return false;
    seam_layout texels;
    seam_region box = pick_box(w, p, &texels);
    seam_element element = to_image ? texels.element : pick_widened(w, texels.element);
    seam_layout layout =
        pick_layout(w, element, box.width, box.height, texels.channels, box.layers);
    piece laid;
    if (!pick_exactly(w, p->on, seam_layout_size(layout), &laid) ||
        (!to_image && !is_writable(laid)))
        return false;
    will_use(w, laid, !to_image);
    if (to_image) {
        OK(seam_copy_to_image(box, span_of(laid), layout));
        convert_flat(p->truth, texels, truth_of(laid), layout);
    } else {
        OK(seam_copy_from_image(span_of(laid), layout, box));
        convert_flat(truth_of(laid), layout, p->truth, texels);
        w->focus = laid;
    }
    w->timelines[p->on].queued++;
    return true;
}

bool do_to_image(world *w)
{
    return copy_box(w, true);
}

bool do_from_image(world *w)
{
    return copy_box(w, false);
}
