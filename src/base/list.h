// An intrusive, circular, doubly linked list. A link that is in no list points at itself.
#ifndef SM_BASE_LIST_H
#define SM_BASE_LIST_H

#include <stdbool.h>

typedef struct sm_link {
    struct sm_link *previous, *next;
} sm_link;

// The loop's body must not remove `link`.
#define SM_LIST_EACH(link, list) \
    for (sm_link * (link) = (list)->next; (link) != (list); (link) = (link)->next)

static inline void sm_list_init(sm_link *link)
{
    link->previous = link->next = link;
}

// True of an empty list, and of a link that is in no list.
static inline bool sm_list_empty(const sm_link *list)
{
    return list->next == list;
}

static inline void sm_list_remove(sm_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    sm_list_init(link);
}

// Moves `link` from wherever it is to the end of `list`.
static inline void sm_list_append(sm_link *list, sm_link *link)
{
    sm_list_remove(link);
    link->previous = list->previous;
    link->next = list;
    list->previous->next = link;
    list->previous = link;
}

// Moves `link` from wherever it is to the start of `list`.
static inline void sm_list_prepend(sm_link *list, sm_link *link)
{
    sm_list_remove(link);
    sm_list_append(list->next, link);
}

// Moves every link of `from` to the end of `to`.
static inline void sm_list_move_all(sm_link *to, sm_link *from)
{
    if (sm_list_empty(from))
        return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    sm_list_init(from);
}

#endif
