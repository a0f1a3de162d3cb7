#include "graph/graph.h"

static bool in_range(const int32_t *nodes, size_t count, size_t limit) {
    for (size_t i = 0; i < count; i++)
        if (nodes[i] < 0 || (size_t)nodes[i] >= limit)
            return false;
    return true;
}

static bool is_sound(const hio_graph *g) {
    for (size_t i = 0; i < g->nodes; i++)
        if (g->starts[i] < 0 || g->starts[i] > g->starts[i + 1])
            return false;
    return (size_t)g->starts[g->nodes] == g->edges && in_range(g->children, g->edges, g->nodes);
}

typedef struct {
    int64_t next; /* edge */
    int64_t end;
} cursor;

hio_status hio_graph_walk(const hio_graph *graph, const int32_t *roots, size_t root_count,
                          hio_buffer *order, int32_t *depth) {
    if (!is_sound(graph) || !in_range(roots, root_count, graph->nodes))
        return HIO_FORMAT;
    hio_buffer stack = {0};
    HIO_TRY(hio_buffer_reserve(order, graph->nodes, sizeof(int32_t)));
    HIO_TRY(hio_buffer_reserve(&stack, graph->nodes, sizeof(cursor)));
    cursor *path = HIO_ITEMS(stack, cursor);
    size_t reached = 0;
    for (size_t i = 0; i < graph->nodes; i++)
        depth[i] = -1;
    for (size_t i = 0; i < root_count; i++) {
        int32_t node = roots[i];
        for (int32_t level = 0;; node = graph->children[path[level - 1].next++]) {
            if (depth[node] < 0) {
                depth[node] = level;
                HIO_ITEMS(*order, int32_t)[reached++] = node;
                path[level++] = (cursor){graph->starts[node], graph->starts[node + 1]};
            }
            while (level > 0 && path[level - 1].next == path[level - 1].end)
                level--;
            if (level == 0)
                break;
        }
    }
    order->size = reached * sizeof(int32_t);
    hio_buffer_free(&stack);
    return HIO_OK;
}

typedef struct {
    double weight;
    int32_t from;
    int32_t to;
} offer;

typedef struct {
    offer *items;
    size_t count;
} heap;

static void push(heap *h, offer item) {
    size_t at = h->count++;
    for (; at > 0 && h->items[(at - 1) / 2].weight < item.weight; at = (at - 1) / 2)
        h->items[at] = h->items[(at - 1) / 2];
    h->items[at] = item;
}

static offer pop(heap *h) {
    offer top = h->items[0];
    offer last = h->items[--h->count];
    size_t at = 0;
    for (size_t child = 1; child < h->count; at = child, child = (2 * child) + 1) {
        child += child + 1 < h->count && h->items[child + 1].weight > h->items[child].weight;
        if (!(h->items[child].weight > last.weight))
            break;
        h->items[at] = h->items[child];
    }
    h->items[at] = last;
    return top;
}

hio_status hio_graph_span(const hio_graph *graph, const double *weights, const int32_t *roots,
                          size_t root_count, hio_buffer *order, int32_t *parent) {
    enum { UNSEEN = -2 };
    if (!is_sound(graph) || !in_range(roots, root_count, graph->nodes))
        return HIO_FORMAT;
    hio_buffer room = {0};
    HIO_TRY(hio_buffer_reserve(order, graph->nodes, sizeof(int32_t)));
    HIO_TRY(hio_buffer_reserve(&room, graph->edges, sizeof(offer)));
    heap offers = {HIO_ITEMS(room, offer), 0};
    size_t reached = 0;
    for (size_t i = 0; i < graph->nodes; i++)
        parent[i] = UNSEEN;
    for (size_t i = 0; i < root_count || offers.count > 0; i++) {
        offer best = i < root_count ? (offer){0, -1, roots[i]} : pop(&offers);
        if (parent[best.to] != UNSEEN)
            continue;
        parent[best.to] = best.from;
        HIO_ITEMS(*order, int32_t)[reached++] = best.to;
        for (int64_t e = graph->starts[best.to]; e < graph->starts[best.to + 1]; e++)
            if (parent[graph->children[e]] == UNSEEN)
                push(&offers, (offer){weights[e], best.to, graph->children[e]});
    }
    order->size = reached * sizeof(int32_t);
    hio_buffer_free(&room);
    return reached == graph->nodes ? HIO_OK : HIO_FORMAT;
}

enum { STEPS_PER_PAIR = 32 };

static hio_status bypass_from(const hio_graph *g, const bool *kept, int32_t from, int32_t *seen,
                              int32_t *stack, hio_buffer *pairs, size_t *steps) {
    size_t size = 0;
    for (int32_t node = from;; node = stack[--size]) {
        for (int64_t e = g->starts[node]; e < g->starts[node + 1]; e++) {
            int32_t pair[2] = {from, g->children[e]};
            ++*steps;
            if (seen[pair[1]] == from + 1)
                continue;
            seen[pair[1]] = from + 1;
            *steps += kept[pair[1]] ? STEPS_PER_PAIR : 0;
            if (kept[pair[1]])
                HIO_TRY(HIO_PUSH(pairs, pair));
            else
                stack[size++] = pair[1];
        }
        if (size == 0)
            return HIO_OK;
    }
}

hio_status hio_graph_bypass(const hio_graph *graph, const bool *kept, size_t most,
                            hio_buffer *pairs, bool *complete) {
    if (!is_sound(graph))
        return HIO_FORMAT;
    hio_buffer scratch = {0};
    hio_status status = hio_buffer_zeros(&scratch, 2 * graph->nodes, sizeof(int32_t));
    int32_t *seen = HIO_ITEMS(scratch, int32_t);
    size_t steps = 0;
    for (size_t node = 0; status == HIO_OK && node < graph->nodes && steps <= most; node++)
        if (kept[node])
            status =
                bypass_from(graph, kept, (int32_t)node, seen, seen + graph->nodes, pairs, &steps);
    *complete = steps <= most;
    hio_buffer_free(&scratch);
    return status;
}

/* A node in Tarjan's search for strongly connected components. */
typedef struct {
    int64_t next;   /* edge */
    int32_t from;   /* the node that the search came from, or -1 */
    int32_t below;  /* the open node that was found before it, or -1 */
    int32_t found;  /* counted from 1; 0 until then */
    int32_t lowest; /* the least `found` of the open nodes that it reaches */
} visit;

/* Close the open nodes from `top` down to `head`, which are one component. Returns the new top. */
static int32_t close_component(visit *visits, int32_t top, int32_t head, bool *cyclic) {
    for (int32_t node = top; node != visits[head].below; node = visits[node].below) {
        cyclic[node] = top != head;
        visits[node].lowest = INT32_MAX;
    }
    return visits[head].below;
}

static void find_components(const hio_graph *g, int32_t start, visit *visits, bool *cyclic) {
    int32_t found = 1, top = start;
    visits[start] = (visit){g->starts[start], -1, -1, found, found};
    for (int32_t node = start; node >= 0;) {
        visit *here = &visits[node];
        if (here->next == g->starts[node + 1]) {
            if (here->lowest == here->found)
                top = close_component(visits, top, node, cyclic);
            node = here->from;
            continue;
        }
        int32_t child = g->children[here->next];
        if (visits[child].found == 0) { /* the edge is looked at again on the way back */
            found++;
            visits[child] = (visit){g->starts[child], node, top, found, found};
            node = top = child;
            continue;
        }
        if (visits[child].lowest < here->lowest)
            here->lowest = visits[child].lowest;
        here->next++;
    }
}

hio_status hio_graph_cycles(const hio_graph *graph, bool *cyclic) {
    if (!is_sound(graph))
        return HIO_FORMAT;
    hio_buffer visits = {0};
    HIO_TRY(hio_buffer_zeros(&visits, graph->nodes, sizeof(visit)));
    for (size_t node = 0; node < graph->nodes; node++)
        if (HIO_ITEMS(visits, visit)[node].found == 0)
            find_components(graph, (int32_t)node, HIO_ITEMS(visits, visit), cyclic);
    hio_buffer_free(&visits);
    return HIO_OK;
}
