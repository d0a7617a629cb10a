// Chooses nodes for a run of pods of one class, exactly as cycle.py and the plugins do one by one.
// The Python is the definition: change it first, and tests/engine/test_kernel.py shows what differs here.
//
// The structs mirror rules.py, which documents them. Every field takes 8 bytes, and a list is a pointer and a length.

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef int64_t Int;

#define LIST(Item) struct { const Item *items; Int length; }
#define EACH(Item, item, list) for (const Item *item = (list).items; item < (list).items + (list).length; item++)

#define MAX_SCORE 100
#define IGNORED INT64_MIN  // in place of a raw score

enum { PREFERRED, OUTSCORED, NOT_SAMPLED, NO_ROOM };
enum {
    // A node's score depends on that node alone.
    FIXED, LEAST_ALLOCATED, MOST_ALLOCATED, REQUESTED_TO_CAPACITY_RATIO, BALANCED_ALLOCATION,
    // It is scaled against the other candidates'.
    NODE_AFFINITY, TAINT_TOLERATION, INTER_POD_AFFINITY, POD_TOPOLOGY_SPREAD,
};

typedef struct { const Int *domain; Int *pods; const bool *counted; } Tally;
typedef struct { Int *free; Int amount; } NodeLimit;
typedef struct { Tally tally; Int allowance; const Int *compared; Int compared_length; } DomainLimit;
typedef struct { const Int *capacity, *requested; Int amount, usage, weight; } Resource;
typedef struct { Tally tally; Int weight; const bool *labelled; Int domains, *seen; } ScoreTerm;
typedef struct {
    Int kind;
    const Int *table;
    LIST(Resource) resources;
    LIST(ScoreTerm) terms;
    const bool *scored;
    Int weight;
} Score;
typedef struct {
    Int rows, nodes;
    const Int *order;
    bool *open;
    Int sample_size;
    const double *logs;
    LIST(NodeLimit) node_limits;
    LIST(DomainLimit) domain_limits;
    LIST(Score) scorers;
    const Int *preference;
    Int most_preferred;
} Rules;

typedef struct { int32_t landed, scored; Int own_score; } Node;

typedef struct {
    const Rules *rules;
    Int *most;                  // by domain limit: the most pods that a domain may hold before it takes another
    Node *nodes;                // by row
    Int *sample, *raw, *total;  // by candidate
    double *crowding;
    Int *spare;                 // as many
    Int candidates;
    Int pod;                    // counted from 1
} Run;

// Some CPUs divide doubles ten times as fast as integers. In this range the result is the same.
static Int divide(Int a, Int b) {
    return __builtin_expect((a | b) >> 52, 0) ? a / b : (Int)((double)a / (double)b);
}

static Int held(const Tally *tally, Int row) {
    return tally->pods[tally->domain[row]];
}

// Filtering

static Int most_pods(const DomainLimit *limit) {
    Int fewest = 0;
    for (Int i = 0; i < limit->compared_length; i++) {
        Int pods = limit->tally.pods[limit->compared[i]];
        if (i == 0 || pods < fewest) fewest = pods;
    }
    return fewest + limit->allowance;
}

static bool within_limits(const Run *run, Int row, Int first) {
    for (Int i = first; i < run->rules->domain_limits.length; i++) {
        if (held(&run->rules->domain_limits.items[i].tally, row) > run->most[i]) return false;
    }
    return true;
}

// Finds the candidates from this turn on. Returns the turn at which the next search begins.
static Int take_sample(Run *run, Int start) {
    const Rules rules = *run->rules;
    const Int limits = rules.domain_limits.length;
    for (Int i = 0; i < limits; i++) run->most[i] = most_pods(&rules.domain_limits.items[i]);
    // Few pods have a second limit, so the first is kept at hand.
    const Tally first = limits ? rules.domain_limits.items[0].tally : (Tally){0};
    const Int most = limits ? run->most[0] : 0;
    Int *sample = run->sample, found = 0, turn = start;
    for (; turn < start + rules.nodes && found <= rules.sample_size; turn++) {
        Int row = sample[found] = rules.order[turn];
        found += rules.open[row] & (!limits || held(&first, row) <= most) & (limits < 2 || within_limits(run, row, 1));
    }
    // The first node that the sample has no room for is where the next search begins.
    run->candidates = found > rules.sample_size ? rules.sample_size : found;
    return found > rules.sample_size ? turn - 1 : start;
}

// Scores that depend on one node

static Int used(const Resource resource, const Node *nodes, Int row) {
    Int sum = resource.requested[row] + resource.amount + resource.usage * nodes[row].landed;
    return (uint64_t)sum < (uint64_t)resource.capacity[row] ? sum : resource.capacity[row];
}

static void add_allocation(const Run run, const Score score, const Int *rows, Int length) {
    Int *totals = run.total, *weights = run.spare, kind = score.kind;
    for (Int i = 0; i < length; i++) totals[i] = weights[i] = 0;
    EACH(Resource, each, score.resources) {
        const Resource resource = *each;
        for (Int i = 0; i < length; i++) {
            Int capacity = resource.capacity[rows[i]], use = used(resource, run.nodes, rows[i]);
            if (capacity <= 0) continue;
            Int points = divide((kind == LEAST_ALLOCATED ? capacity - use : use) * MAX_SCORE, capacity);
            if (kind == REQUESTED_TO_CAPACITY_RATIO) {
                points = score.table[points];
                if (points <= 0) continue;
            }
            totals[i] += points * resource.weight;
            weights[i] += resource.weight;
        }
    }
    for (Int i = 0; i < length; i++) {
        Int total = totals[i] + (kind == REQUESTED_TO_CAPACITY_RATIO ? weights[i] / 2 : 0);
        if (weights[i] > 0) run.nodes[rows[i]].own_score += score.weight * divide(total, weights[i]);
    }
}

static double share(const Resource resource, const Node *nodes, Int row) {
    return (double)used(resource, nodes, row) / (double)resource.capacity[row];
}

static double deviation(const Score *score, const Node *nodes, Int row) {
    double shares[score->resources.length], sum = 0, squares = 0;
    Int count = 0;
    EACH(Resource, resource, score->resources) {
        if (resource->capacity[row] <= 0) continue;
        shares[count] = share(*resource, nodes, row);
        sum += shares[count++];
    }
    if (count == 2) return __builtin_fabs(shares[0] - shares[1]) / 2;
    for (Int i = 0; i < count; i++) squares += (shares[i] - sum / count) * (shares[i] - sum / count);
    return count ? __builtin_sqrt(squares / count) : 0;
}

static void add_balanced_allocation(const Run run, const Score score, const Int *rows, Int length) {
    bool two = score.resources.length == 2;  // as by default; there is always one
    const Resource a = score.resources.items[0], b = score.resources.items[two];
    for (Int i = 0; i < length; i++) {
        Int row = rows[i];
        double imbalance = two && a.capacity[row] > 0 && b.capacity[row] > 0
            ? __builtin_fabs(share(a, run.nodes, row) - share(b, run.nodes, row)) / 2
            : deviation(&score, run.nodes, row);
        run.nodes[row].own_score += score.weight * (Int)((1 - imbalance) * MAX_SCORE);
    }
}

// Scores the candidates that have not been seen yet, or have taken a pod since.
static void update_own_scores(const Run run) {
    Int *rows = run.raw, length = 0;
    for (Int i = 0; i < run.candidates; i++) {
        Node *node = &run.nodes[run.sample[i]];
        if (node->scored) continue;
        node->scored = true;
        node->own_score = 0;
        rows[length++] = run.sample[i];
    }
    EACH(Score, score, run.rules->scorers) {
        Int kind = score->kind;
        if (kind == FIXED) {
            const Int *scores = score->table;
            for (Int i = 0; i < length; i++) run.nodes[rows[i]].own_score += score->weight * scores[rows[i]];
        } else if (kind == BALANCED_ALLOCATION) {
            add_balanced_allocation(run, *score, rows, length);
        } else if (kind < NODE_AFFINITY) {
            add_allocation(run, *score, rows, length);
        }
    }
}

// Scores that depend on the other candidates

static void raw_affinity(const Run run, const Score *score) {
    for (Int i = 0; i < run.candidates; i++) {
        run.raw[i] = score->table[run.sample[i]];
        EACH(ScoreTerm, term, score->terms) run.raw[i] += term->weight * held(&term->tally, run.sample[i]);
    }
}

static Int domains_in_play(const Run run, const ScoreTerm term, const bool *scored) {
    if (!term.seen && !scored) return run.candidates;
    Int domains = 0;
    for (Int i = 0; i < run.candidates && domains < term.domains; i++) {
        if (scored && !scored[run.sample[i]]) continue;
        Int domain = term.tally.domain[run.sample[i]];
        domains += !term.seen || term.seen[domain] != run.pod;
        if (term.seen) term.seen[domain] = run.pod;
    }
    return domains;
}

static void raw_spread(const Run run, const Score *score) {
    for (Int index = 0; index < score->terms.length; index++) {
        const ScoreTerm term = score->terms.items[index];
        double factor = run.rules->logs[domains_in_play(run, term, score->scored)];
        double extra = index ? 0 : 0.5;  // so that truncation rounds
        double lowest = (double)term.weight + extra;
        bool last = index == score->terms.length - 1;
        for (Int i = 0; i < run.candidates; i++) {
            Int row = run.sample[i];
            double sum = !term.labelled || term.labelled[row] ? held(&term.tally, row) * factor + lowest : extra;
            if (index) sum += run.crowding[i];
            if (last) run.raw[i] = (Int)sum;
            else run.crowding[i] = sum;
        }
    }
    for (Int i = 0; score->scored && i < run.candidates; i++) {
        if (!score->scored[run.sample[i]]) run.raw[i] = IGNORED;
    }
}

static Int normalized(Int kind, Int raw, Int least, Int most) {
    if (kind == POD_TOPOLOGY_SPREAD) return most > 0 ? divide((most + least - raw) * MAX_SCORE, most) : MAX_SCORE;
    if (kind == INTER_POD_AFFINITY) {
        return most > least ? (Int)(MAX_SCORE * ((double)(raw - least) / (double)(most - least))) : 0;
    }
    Int share = most > 0 ? divide(raw * MAX_SCORE, most) : 0;
    return kind == TAINT_TOLERATION ? MAX_SCORE - share : share;
}

static void add_relative_score(const Run run, const Score score) {
    Int kind = score.kind, least = INT64_MAX, most = IGNORED;
    if (kind == POD_TOPOLOGY_SPREAD) raw_spread(run, &score);
    else raw_affinity(run, &score);
    for (Int i = 0; i < run.candidates; i++) {
        if (run.raw[i] < least && run.raw[i] != IGNORED) least = run.raw[i];
        if (run.raw[i] > most) most = run.raw[i];
    }
    Int *points = run.spare;
    // Raw scores mostly span few values, and then a table beats a division for every node.
    bool few = (uint64_t)(most - least) < (uint64_t)run.candidates / 2;
    for (Int raw = least; few && raw <= most; raw++) points[raw - least] = normalized(kind, raw, least, most);
    for (Int i = 0; i < run.candidates; i++) {
        Int raw = run.raw[i];
        if (raw == IGNORED) continue;
        run.total[i] += score.weight * (few ? points[raw - least] : normalized(kind, raw, least, most));
    }
}

// Choosing

static Int pick(const Run run, double (*draw)(void)) {
    if (run.candidates == 1) return run.sample[0];
    update_own_scores(run);
    for (Int i = 0; i < run.candidates; i++) run.total[i] = run.nodes[run.sample[i]].own_score;
    EACH(Score, score, run.rules->scorers) {
        if (score->kind >= NODE_AFFINITY) add_relative_score(run, *score);
    }
    Int top = INT64_MIN, ties = 0, *best = run.raw;
    for (Int i = 0; i < run.candidates; i++) {
        if (run.total[i] < top) continue;
        if (run.total[i] > top) top = run.total[i], ties = 0;
        best[ties++] = run.sample[i];
    }
    Int winner = (Int)(draw() * (double)ties);
    return best[winner >= 0 && winner < ties ? winner : 0];
}

static Int missed_preference(const Run *run, Int chosen) {
    const Rules *rules = run->rules;
    const Int *preference = rules->preference;
    if (!preference || preference[chosen] == rules->most_preferred) return PREFERRED;
    for (Int i = 0; i < run->candidates; i++) {
        if (preference[run->sample[i]] > preference[chosen]) return OUTSCORED;
    }
    for (Int row = 0; row < rules->rows; row++) {
        if (preference[row] > preference[chosen] && rules->open[row] && within_limits(run, row, 0)) return NOT_SAMPLED;
    }
    return NO_ROOM;
}

static void count(const Tally *tally, Int row) {
    if (tally->counted && tally->counted[row]) tally->pods[tally->domain[row]]++;
}

static void place(Run *run, Int row) {
    const Rules *rules = run->rules;
    run->nodes[row].landed++;
    run->nodes[row].scored = false;
    EACH(NodeLimit, limit, rules->node_limits) {
        limit->free[row] -= limit->amount;
        if (limit->free[row] < limit->amount) rules->open[row] = false;
    }
    EACH(DomainLimit, limit, rules->domain_limits) count(&limit->tally, row);
    EACH(Score, score, rules->scorers) {
        EACH(ScoreTerm, term, score->terms) count(&term->tally, row);
    }
}

// Fills `rows` and `missed` for each pod until one fits nowhere, and moves `start` on. Returns how many fit, or -1 if
// memory ran out.
Int choose(const Rules *rules, Int pods, Int *start, double (*draw)(void), Int *rows, Int *missed) {
    Int room = rules->sample_size + 1, placed = 0;
    Int *numbers = malloc((4 * room + rules->domain_limits.length) * sizeof(Int));
    Run run = {
        .rules = rules,
        .nodes = calloc(rules->rows, sizeof(Node)),
        .crowding = malloc(room * sizeof(double)),
        .sample = numbers, .raw = numbers + room, .total = numbers + 2 * room, .spare = numbers + 3 * room,
        .most = numbers + 4 * room,
    };
    bool allocated = numbers && run.nodes && run.crowding;
    for (; allocated && placed < pods; placed++) {
        run.pod = placed + 1;
        *start = take_sample(&run, *start % rules->nodes);
        if (!run.candidates) break;
        rows[placed] = pick(run, draw);
        missed[placed] = missed_preference(&run, rows[placed]);
        place(&run, rows[placed]);
    }
    free(numbers);
    free(run.nodes);
    free(run.crowding);
    return allocated ? placed : -1;
}
