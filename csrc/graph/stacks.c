#include "graph/stacks.h"

#include <math.h>

#include "graph/trie.h"

enum {
    DEEPEST = 500,     /* a longer walk goes home from where it is */
    EXAMINED = 32,     /* a function's heaviest arcs are weighed singly, and the rest as one */
    FINE_CHOICES = 8,  /* a light function still chooses among its callers about so often */
    TRIAL_WALKS = 256, /* in a round of rescaling */
    FEWEST_ROUNDS = 12,
    MOST_ROUNDS = 60,
};

typedef struct {
    double share;  /* of the walks that pass through the callee */
    double before; /* the shares of the callee's earlier arcs */
    double seen;   /* the weight of a trial's walks that took it */
    int32_t taken; /* times on the present walk */
} arc_state;

typedef struct {
    double phase;    /* from 0 to 1: where its next choice among the callers falls */
    double riding;   /* the light weights that have come since its last choice */
    double seen;     /* the weight of a trial's walks that came by */
    int32_t latest;  /* the stack that its last choice led to, or -1 */
    int32_t at_home; /* the stack along its homes, or -1 */
    int32_t present; /* times on the present walk */
} function_state;

/* Some of a leaf's own time on its way up. */
typedef struct {
    double weight;
    double pull;    /* the weight that its choices stand for: its own, and that of the riders */
    double longest; /* the longest call that it has come out of */
} walk;

typedef struct {
    const hio_profile *profile;
    arc_state *arcs;
    function_state *functions;
    int32_t *unhomed;          /* room for every function */
    int32_t path[DEEPEST + 1]; /* the present walk, from the leaf up */
    bool led[DEEPEST + 1];     /* it had no choice at that step, so no other may ride along */
    size_t length;
    double grain;    /* the least weight that is worth a way of its own */
    double distance; /* the sum of weight times steps */
    double budget;   /* of stacks, past which the grain is coarsened */
    bool trial;      /* no stacks are kept */
    hio_trie trie;
} walker;

static double next_phase(double phase) {
    phase += 0.6180339887498949; /* steps of the golden ratio fill an interval most evenly */
    return phase >= 1 ? phase - 1 : phase;
}

/* End the present walk, which leads down from `stack`. */
static hio_status finish(walker *w, int32_t stack, double weight) {
    if (w->trial)
        return HIO_OK;
    for (size_t i = w->length; i-- > 0;) {
        HIO_TRY(hio_trie_extend(&w->trie, &stack, w->path[i]));
        function_state *state = &w->functions[w->path[i]];
        if (state->latest < 0 && !w->led[i])
            state->latest = stack;
    }
    HIO_ITEMS(w->trie.stacks, hio_stack)[stack].own += weight;
    size_t stacks = HIO_COUNT(w->trie.stacks, hio_stack);
    if ((double)stacks > w->budget) { /* the trials misjudged it */
        w->grain *= 4;
        w->budget *= 1.25;
    }
    return HIO_OK;
}

static hio_status go_home(walker *w, int32_t function, double weight) {
    if (w->trial)
        return HIO_OK;
    size_t count = 0;
    for (; function != HIO_OUTSIDE && w->functions[function].at_home < 0; count++) {
        if (count == w->profile->function_count)
            return HIO_FORMAT;
        w->unhomed[count] = function;
        function = w->profile->functions[function].home;
    }
    int32_t stack = function == HIO_OUTSIDE ? -1 : w->functions[function].at_home;
    while (count-- > 0) {
        HIO_TRY(hio_trie_extend(&w->trie, &stack, w->unhomed[count]));
        w->functions[w->unhomed[count]].at_home = stack;
    }
    return finish(w, stack, weight);
}

/* Whether the counts and times allow the present walk to go on by an arc of a cycle. */
static bool is_possible(const walker *w, int64_t index, const walk *from) {
    const hio_arc *arc = &w->profile->arcs[index];
    if (arc->caller == HIO_OUTSIDE)
        return true;
    if (arc->total < from->longest * (1 - 1e-9) || w->arcs[index].taken >= arc->most)
        return false;
    return w->profile->functions[arc->caller].recursive || !w->functions[arc->caller].present;
}

/* NOLINTBEGIN(misc-no-recursion): no walk is longer than DEEPEST */
static hio_status pass_through(walker *w, int32_t function, int32_t onward, walk from);

static hio_status take_arc(walker *w, int64_t index, walk from) {
    const hio_arc *arc = &w->profile->arcs[index];
    arc_state *state = &w->arcs[index];
    if (!state->taken)
        state->seen += from.weight;
    if (arc->caller == HIO_OUTSIDE)
        return finish(w, -1, from.weight);
    if (arc->call > from.longest)
        from.longest = arc->call;
    state->taken++;
    hio_status status = pass_through(w, arc->caller, arc->onward, from);
    state->taken--;
    return status;
}

/* The arc of [first, end) in whose share `point` falls. */
static int64_t arc_at(const walker *w, int64_t first, int64_t end, double point) {
    while (end - first > 1) {
        int64_t middle = first + ((end - first) / 2);
        if (w->arcs[middle].before <= point)
            first = middle;
        else
            end = middle;
    }
    return first;
}

/* Some of a function's arcs: a set among the examined ones, and all after those. */
typedef struct {
    int64_t first;
    int64_t unexamined;
    int64_t end;
    uint32_t set;
    double share;
} choice;

static choice possible_arcs(const walker *w, int32_t function, const walk *from, bool checked) {
    choice c = {.first = w->profile->starts[function], .end = w->profile->starts[function + 1]};
    c.unexamined = c.end - c.first > EXAMINED ? c.first + EXAMINED : c.end;
    if (c.unexamined < c.end)
        c.share =
            w->arcs[c.end - 1].before + w->arcs[c.end - 1].share - w->arcs[c.unexamined].before;
    for (int64_t i = c.first; i < c.unexamined; i++) {
        if (w->arcs[i].share > 0 && (!checked || is_possible(w, i, from))) {
            c.set |= 1U << (i - c.first);
            c.share += w->arcs[i].share;
        }
    }
    return c;
}

/* The arc at a point from 0 to 1 along the shares of a choice. */
static int64_t choose(const walker *w, const choice *c, double point) {
    double left = point * c->share;
    int64_t last = c->first;
    for (uint32_t set = c->set; set; set &= set - 1) {
        last = c->first + __builtin_ctz(set);
        left -= w->arcs[last].share;
        if (left < 0)
            return last;
    }
    if (c->unexamined == c->end)
        return last;
    return arc_at(w, c->unexamined, c->end, w->arcs[c->unexamined].before + left);
}

static hio_status spread(walker *w, int32_t function, walk from) {
    int64_t first = w->profile->starts[function];
    if (w->profile->starts[function + 1] == first + 1)
        return take_arc(w, first, from);
    choice c = possible_arcs(w, function, &from, w->profile->functions[function].cyclic);
    if (!(c.share > 0))
        c = possible_arcs(w, function, &from, false);
    double scale = from.weight / c.share;
    if (from.weight >= w->grain) {
        for (uint32_t set = c.set; set; set &= set - 1) {
            int bit = __builtin_ctz(set);
            double part = scale * w->arcs[c.first + bit].share;
            if (part < w->grain)
                continue;
            c.set &= ~(1U << bit);
            c.share -= w->arcs[c.first + bit].share;
            HIO_TRY(take_arc(w, c.first + bit, (walk){part, part, from.longest}));
        }
        if (!(c.share > 0) || (!c.set && c.unexamined == c.end))
            return HIO_OK;
        from.weight = from.pull = scale * c.share;
    }
    double phase = w->functions[function].phase = next_phase(w->functions[function].phase);
    if (from.weight <= w->grain)
        return take_arc(w, choose(w, &c, phase), from);
    double pieces = floor(from.weight / w->grain);
    from.weight = from.pull = from.weight / pieces;
    for (size_t i = 0; i < (size_t)pieces; i++)
        HIO_TRY(take_arc(w, choose(w, &c, ((double)i + phase) / pieces), from));
    return HIO_OK;
}

/* Light walks wait at a function until they add up to a grain. Then one goes on for all: in a
 * trial with their weight, and otherwise to find the stack that the next ones ride along. */
static bool goes_on(walker *w, int32_t function, walk *from) {
    function_state *state = &w->functions[function];
    double grain = w->grain;
    double finer = w->profile->functions[function].inclusive / FINE_CHOICES;
    if (!w->trial && finer > 0 && finer < grain)
        grain = finer;
    if (from->pull >= grain)
        return true;
    state->riding += from->pull;
    if (state->riding < grain)
        return !w->trial && state->latest < 0;
    state->riding -= grain;
    from->pull = grain;
    if (w->trial)
        from->weight = grain;
    return true;
}

static hio_status pass_through(walker *w, int32_t function, int32_t onward, walk from) {
    function_state *state = &w->functions[function];
    if (!state->present)
        state->seen += from.weight;
    bool led = onward >= 0 && is_possible(w, onward, &from);
    if (!led && !goes_on(w, function, &from))
        return finish(w, state->latest, from.weight);
    if (w->length == DEEPEST)
        return go_home(w, function, from.weight);
    w->distance += from.weight;
    w->led[w->length] = led;
    w->path[w->length++] = function;
    state->present++;
    if (!led)
        state->latest = -1;
    hio_status status = led ? take_arc(w, onward, from) : spread(w, function, from);
    state->present--;
    w->length--;
    return status;
}

/* NOLINTEND(misc-no-recursion) */

/* Send all own time up. Its first step is measured. */
static hio_status send_all(walker *w) {
    const hio_profile *p = w->profile;
    w->distance = 0;
    w->length = 1;
    w->led[0] = true; /* own time takes its first step by other shares */
    double waiting = w->functions[0].phase * w->grain;
    for (size_t i = 0; i < p->function_count; i++) {
        function_state *state = &w->functions[i];
        w->path[0] = (int32_t)i;
        state->present = 1;
        for (int64_t arc = p->starts[i]; arc < p->starts[i + 1]; arc++) {
            double own = p->arcs[arc].own;
            if (w->trial && own < w->grain) { /* one light arc in each grain stands for all */
                waiting += own;
                own = waiting < w->grain ? 0 : w->grain;
                waiting -= own;
            }
            state->seen += own;
            if (own > 0)
                HIO_TRY(take_arc(w, arc, (walk){own, own, 0}));
        }
        state->present = 0;
    }
    return HIO_OK;
}

static void normalise(walker *w, size_t function) {
    int64_t first = w->profile->starts[function], end = w->profile->starts[function + 1];
    double sum = 0, before = 0;
    for (int64_t i = first; i < end; i++)
        sum += w->arcs[i].share;
    for (int64_t i = first; i < end; i++) {
        w->arcs[i].share = sum > 0 ? w->arcs[i].share / sum : 1 / (double)(end - first);
        w->arcs[i].before = before;
        before += w->arcs[i].share;
    }
}

/* On cycles, favour the arcs that a trial took for less time than was measured. An arc that nearly
 * every walk takes at some point can hardly gain, so the time without it counts too. The powers
 * are the boldest that settled on real profiles. */
static void rescale(walker *w, double boldness) {
    const hio_profile *p = w->profile;
    for (size_t i = 0; i < p->function_count; i++) {
        double inclusive = p->functions[i].inclusive;
        if (!p->functions[i].cyclic || inclusive < w->grain)
            continue;
        for (int64_t arc = p->starts[i]; arc < p->starts[i + 1]; arc++) {
            double measured = p->arcs[arc].total, seen = w->arcs[arc].seen;
            double with = (measured + w->grain) / (seen + w->grain);
            double without = (fmax(inclusive - measured, 0) + w->grain) /
                             (fmax(w->functions[i].seen - seen, 0) + w->grain);
            double gain = with * with;
            if (p->arcs[arc].caller != HIO_OUTSIDE)
                gain /= sqrt(without);
            w->arcs[arc].share *= pow(fmin(gain, 100), 0.85 * boldness);
        }
        normalise(w, i);
    }
}

static void begin_round(walker *w) {
    for (size_t i = 0; i < w->profile->arc_count; i++)
        w->arcs[i].seen = 0;
    for (size_t i = 0; i < w->profile->function_count; i++) {
        function_state *state = &w->functions[i];
        state->phase = next_phase(state->phase);
        state->riding = w->trial ? state->phase * w->grain : 0;
        state->latest = state->at_home = -1;
        state->seen = 0;
    }
}

static hio_status estimate(walker *w, double steps) {
    const hio_profile *p = w->profile;
    double total = 0, phase = 0;
    bool cyclic = false;
    for (size_t i = 0; i < p->arc_count; i++) {
        total += p->arcs[i].own;
        w->arcs[i].share = p->arcs[i].through;
    }
    for (size_t i = 0; i < p->function_count; i++) {
        normalise(w, i);
        phase += 0.4142135623730951;
        w->functions[i].phase = phase -= floor(phase);
        cyclic |= p->functions[i].cyclic;
    }
    if (!(total / steps > 0) || !isfinite(total * DEEPEST))
        return p->function_count == 0 ? HIO_OK : HIO_FORMAT;
    w->trial = true;
    w->grain = total / TRIAL_WALKS;
    /* Shallow stacks make a round cheap. The last third takes half steps, so that noise settles. */
    double rounds = cyclic ? FEWEST_ROUNDS : 1;
    for (int round = 0; round < rounds; round++) {
        begin_round(w);
        HIO_TRY(send_all(w));
        double cost = (w->distance / w->grain) + ((double)p->arc_count / 4);
        if (cyclic && round == 0)
            rounds = fmin(fmax(2 * steps / cost, FEWEST_ROUNDS), MOST_ROUNDS);
        rescale(w, round < rounds * 2 / 3 ? 1 : 0.5);
    }
    w->trial = false;
    w->grain = (total + w->distance) / steps;
    w->budget = 3 * steps;
    begin_round(w);
    return send_all(w);
}

static bool is_function_or_outside(const hio_profile *p, int32_t function) {
    return function >= HIO_OUTSIDE && function < (int64_t)p->function_count;
}

static bool leads_into_caller(const hio_profile *p, const hio_arc *arc) {
    return arc->caller != HIO_OUTSIDE && arc->onward >= p->starts[arc->caller] &&
           arc->onward < p->starts[arc->caller + 1];
}

static bool is_sound(const hio_profile *p) {
    for (size_t i = 0; i < p->function_count; i++)
        if (p->starts[i] < 0 || p->starts[i] >= p->starts[i + 1] ||
            !is_function_or_outside(p, p->functions[i].home))
            return false;
    for (size_t i = 0; i < p->arc_count; i++) {
        const hio_arc *arc = &p->arcs[i];
        if (!is_function_or_outside(p, arc->caller) || !(arc->own >= 0) || !(arc->through >= 0))
            return false;
        if (arc->onward >= 0 && !leads_into_caller(p, arc))
            return false;
    }
    return (size_t)p->starts[p->function_count] == p->arc_count;
}

hio_status hio_estimate_stacks(const hio_profile *profile, double steps, hio_buffer *stacks) {
    if (!is_sound(profile) || !(steps >= 1))
        return HIO_FORMAT;
    hio_buffer arcs = {0}, functions = {0}, unhomed = {0};
    hio_status status = hio_buffer_zeros(&arcs, profile->arc_count, sizeof(arc_state));
    if (status == HIO_OK)
        status = hio_buffer_zeros(&functions, profile->function_count, sizeof(function_state));
    if (status == HIO_OK)
        status = hio_buffer_resize(&unhomed, profile->function_count, sizeof(int32_t));
    walker w = {
        .profile = profile,
        .arcs = HIO_ITEMS(arcs, arc_state),
        .functions = HIO_ITEMS(functions, function_state),
        .unhomed = HIO_ITEMS(unhomed, int32_t),
    };
    if (status == HIO_OK)
        status = estimate(&w, steps);
    if (status == HIO_OK) {
        *stacks = w.trie.stacks;
        w.trie.stacks = (hio_buffer){0};
    }
    hio_trie_free(&w.trie);
    hio_buffer_free(&arcs);
    hio_buffer_free(&functions);
    hio_buffer_free(&unhomed);
    return status;
}
