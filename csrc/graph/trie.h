/* A set of stacks in which each is found by its parent and its function. */
#ifndef HIO_TRIE_H
#define HIO_TRIE_H

#include "graph/stacks.h"

/* All zero is a valid empty set. */
typedef struct {
    hio_buffer stacks; /* hio_stack */
    hio_buffer links;  /* for each stack, its first child or -1, which needs no hashing */
    hio_buffer slots;  /* int32: the hash table of the other stacks, each plus 1 */
    size_t hashed;
} hio_trie;

/* Replace *stack, which may be -1, by the stack that continues it with `function`. */
hio_status hio_trie_extend(hio_trie *trie, int32_t *stack, int32_t function);

void hio_trie_free(hio_trie *trie);

#endif
