#include "graph/trie.h"

enum { FEWEST_SLOTS = 1024 };

static int32_t *slot_of(const hio_trie *trie, int32_t parent, int32_t function) {
    const hio_stack *stacks = HIO_ITEMS(trie->stacks, hio_stack);
    int32_t *slots = HIO_ITEMS(trie->slots, int32_t);
    size_t mask = HIO_COUNT(trie->slots, int32_t) - 1;
    uint64_t key = ((uint64_t)(uint32_t)parent << 32) | (uint32_t)function;
    key = (key ^ (key >> 29)) * 0x9E3779B97F4A7C15U;
    for (size_t at = (size_t)(key >> 32) & mask;; at = (at + 1) & mask) {
        int32_t found = slots[at] - 1;
        if (found < 0 || (stacks[found].parent == parent && stacks[found].function == function))
            return &slots[at];
    }
}

static hio_status grow(hio_trie *trie) {
    hio_buffer old = trie->slots;
    size_t count = HIO_COUNT(old, int32_t);
    trie->slots = (hio_buffer){0};
    hio_status status =
        hio_buffer_zeros(&trie->slots, count ? 4 * count : FEWEST_SLOTS, sizeof(int32_t));
    for (size_t i = 0; status == HIO_OK && i < count; i++) {
        int32_t entry = HIO_ITEMS(old, int32_t)[i];
        if (entry == 0)
            continue;
        hio_stack stack = HIO_ITEMS(trie->stacks, hio_stack)[entry - 1];
        *slot_of(trie, stack.parent, stack.function) = entry;
    }
    hio_buffer_free(&old);
    return status;
}

static hio_status add(hio_trie *trie, int32_t *stack, int32_t function) {
    size_t count = HIO_COUNT(trie->stacks, hio_stack);
    if (count >= INT32_MAX - 1)
        return HIO_NOMEM;
    hio_stack added = {.parent = *stack, .function = function};
    int32_t childless = -1;
    HIO_TRY(HIO_PUSH(&trie->links, childless));
    HIO_TRY(HIO_PUSH(&trie->stacks, added));
    *stack = (int32_t)count;
    return HIO_OK;
}

hio_status hio_trie_extend(hio_trie *trie, int32_t *stack, int32_t function) {
    int32_t parent = *stack;
    if (parent >= 0) {
        int32_t first = HIO_ITEMS(trie->links, int32_t)[parent];
        if (first < 0) {
            HIO_TRY(add(trie, stack, function));
            HIO_ITEMS(trie->links, int32_t)[parent] = *stack;
            return HIO_OK;
        }
        if (HIO_ITEMS(trie->stacks, hio_stack)[first].function == function) {
            *stack = first;
            return HIO_OK;
        }
    }
    if (2 * trie->hashed >= HIO_COUNT(trie->slots, int32_t))
        HIO_TRY(grow(trie));
    int32_t *slot = slot_of(trie, parent, function);
    if (*slot == 0) {
        HIO_TRY(add(trie, stack, function));
        *slot = *stack + 1;
        trie->hashed++;
    }
    *stack = *slot - 1;
    return HIO_OK;
}

void hio_trie_free(hio_trie *trie) {
    hio_buffer_free(&trie->stacks);
    hio_buffer_free(&trie->links);
    hio_buffer_free(&trie->slots);
}
