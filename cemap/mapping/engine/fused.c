/* A pass through a population, one member after another, so that a member's values never leave the cache.
 *
 * Each primitive adds `share` times its result to y. Its backward half takes y's gradient g, adds to the gradients of
 * x and of its parameters, and returns the gradient of `share`. Values are (n, width), row after row.
 * `real` is defined as float or double by the compiler's command line. fused.py fills the two structures.
 */
#include <omp.h>
#include <stdint.h>
#include <string.h>
#include <tgmath.h>

#ifdef __AVX512F__
#pragma GCC target("prefer-vector-width=512")
#define VECTOR_BYTES 64
#else
#define VECTOR_BYTES 32
#endif
typedef real vector __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real)), may_alias));
#define LANES (VECTOR_BYTES / (int)sizeof(real))
#define EACH(index, count) for (int64_t index = 0; index < (count); index++)
#define UNROLLED(index, count) _Pragma("GCC unroll 4") EACH(index, count)
#define INLINE static inline __attribute__((always_inline))

enum { SKIP, RELU, LEAKY_RELU, DROPOUT, BATCH_NORM, LAYER_NORM, DENSE };

typedef struct {
    int64_t primitive, inputs, width;
    int64_t source, target; /* where x and y begin among a member's values, in columns; the input is -1 */
    int64_t edge_operation; /* an index into a member's mix, or -1 where the operation is fixed */
    int64_t is_last;        /* of its operation's primitives, so that the share applies to it */
    int64_t parameters;     /* where its weight begins in a member's row; its bias follows */
    int64_t site;           /* which dropout this is */
    real *table;            /* masks (rows, members, width), or batch norm's statistics (2, members, width) */
} Instruction;

typedef struct {
    const Instruction *program;
    const real *inputs, *labels, *mix, *parameters; /* without labels, the pass evaluates */
    real *logits, *gradients, *mix_gradients, *workspace;
    const int64_t *starts; /* of the masks' windows, for each site */
    int64_t length, members, n, columns, mix_size, parameter_count, workspace_size, mask_rows, tracks, threads;
    double leak, epsilon, momentum;
} Pass;

/* c (rows, columns) += scale * a (rows, depth) b (depth, columns), with `down` and `across` as a's strides. */
typedef struct {
    const real *a, *b;
    real *c, scale;
    int64_t down, across, depth, columns;
} Product;

INLINE void multiply_block(Product p, int64_t row, int64_t column, int rows, int vectors) {
    vector sums[4][2] = {0};
    EACH(k, p.depth) UNROLLED(r, rows) UNROLLED(v, vectors)
        sums[r][v] += p.a[(row + r) * p.down + k * p.across] * ((const vector *)(p.b + k * p.columns + column))[v];
    UNROLLED(r, rows) UNROLLED(v, vectors) ((vector *)(p.c + (row + r) * p.columns + column))[v] += p.scale * sums[r][v];
}

INLINE void multiply_rows(Product p, int64_t row, int rows) {
    int64_t column = 0;
    for (; column + 2 * LANES <= p.columns; column += 2 * LANES) multiply_block(p, row, column, rows, 2);
    for (; column + LANES <= p.columns; column += LANES) multiply_block(p, row, column, rows, 1);
    for (; column < p.columns; column++) {
        real sums[4] = {0};
        EACH(k, p.depth) UNROLLED(r, rows) sums[r] += p.a[(row + r) * p.down + k * p.across] * p.b[k * p.columns + column];
        UNROLLED(r, rows) p.c[(row + r) * p.columns + column] += p.scale * sums[r];
    }
}

static __attribute__((noinline)) void multiply(Product p, int64_t rows) {
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4) multiply_rows(p, row, 4);
    for (; row < rows; row++) multiply_rows(p, row, 1);
}

INLINE void column_moments(const real *x, int64_t n, int64_t width, real *restrict mean, real *restrict variance) {
    EACH(j, width) mean[j] = variance[j] = 0;
    EACH(i, n) EACH(j, width) mean[j] += x[i * width + j];
    EACH(j, width) mean[j] /= n;
    EACH(i, n) EACH(j, width) variance[j] += (x[i * width + j] - mean[j]) * (x[i * width + j] - mean[j]);
    EACH(j, width) variance[j] /= n;
}

INLINE void row_moments(const real *x, int64_t n, int64_t width, real epsilon, real *restrict mean, real *restrict scale) {
    EACH(i, n) {
        real sum = 0;
        EACH(j, width) sum += x[i * width + j];
        mean[i] = sum / width;
    }
    EACH(i, n) {
        real sum = 0;
        EACH(j, width) sum += (x[i * width + j] - mean[i]) * (x[i * width + j] - mean[i]);
        scale[i] = sum / width;
    }
    EACH(i, n) scale[i] = 1 / sqrt(scale[i] + epsilon);
}

INLINE const real *mask_row(const Pass *pass, const Instruction *step, int64_t member, int64_t i) {
    int64_t row = (pass->starts[step->site] + i) & (pass->mask_rows - 1);
    return step->table + (row * pass->members + member) * step->width;
}

INLINE real slope_below_zero(const Pass *pass, const Instruction *step) {
    return step->primitive == SKIP ? 1 : step->primitive == RELU ? 0 : pass->leak;
}

INLINE void forward(const Pass *pass, const Instruction *step, int64_t member, int64_t width, real share,
                    const real *restrict x, real *restrict y, real *restrict spare) {
    const int64_t n = pass->n, inputs = step->inputs;
    const real *weight = pass->parameters + member * pass->parameter_count + step->parameters;
    const real *bias = weight + width * (step->primitive == DENSE ? inputs : 1);
    if (step->primitive == DENSE) {
        EACH(k, inputs) EACH(j, width) spare[k * width + j] = weight[j * inputs + k];
        multiply((Product){x, spare, y, share, inputs, 1, inputs, width}, n);
        EACH(i, n) EACH(j, width) y[i * width + j] += share * bias[j];
    } else if (step->primitive == LAYER_NORM) {
        real *mean = spare, *scale = spare + n;
        row_moments(x, n, width, pass->epsilon, mean, scale);
        EACH(i, n) EACH(j, width)
            y[i * width + j] += share * ((x[i * width + j] - mean[i]) * scale[i] * weight[j] + bias[j]);
    } else if (step->primitive == BATCH_NORM) {
        real *mean = spare, *scale = spare + width, momentum = pass->momentum;
        real *usual_mean = step->table + member * width, *usual_variance = usual_mean + pass->members * width;
        if (pass->labels) column_moments(x, n, width, mean, scale);
        else EACH(j, width) mean[j] = usual_mean[j], scale[j] = usual_variance[j];
        if (pass->tracks) EACH(j, width) {
            usual_mean[j] += momentum * (mean[j] - usual_mean[j]);
            usual_variance[j] += momentum * (scale[j] * n / (n - 1) - usual_variance[j]);
        }
        EACH(j, width) scale[j] = weight[j] / sqrt(scale[j] + (real)pass->epsilon);
        EACH(i, n) EACH(j, width) y[i * width + j] += share * ((x[i * width + j] - mean[j]) * scale[j] + bias[j]);
    } else if (step->primitive == DROPOUT) {
        EACH(i, n) {
            const real *mask = mask_row(pass, step, member, i);
            EACH(j, width) y[i * width + j] += share * mask[j] * x[i * width + j];
        }
    } else {
        const real below = share * slope_below_zero(pass, step);
        EACH(i, n * width) y[i] += (x[i] > 0 ? share : below) * x[i];
    }
}

/* `dx` is null for the input, which only a dense layer or dropout may read. */
INLINE real backward(const Pass *pass, const Instruction *step, int64_t member, int64_t width, real share,
                     const real *restrict x, const real *restrict g, real *restrict dx, real *restrict spare) {
    const int64_t n = pass->n, inputs = step->inputs, first = member * pass->parameter_count + step->parameters;
    const int64_t weights = width * (step->primitive == DENSE ? inputs : 1);
    const real *weight = pass->parameters + first, *bias = weight + weights, epsilon = pass->epsilon;
    real total = 0;
    if (step->primitive < BATCH_NORM && !dx) return 0;
    if (step->primitive == DROPOUT) {
        EACH(i, n) {
            const real *mask = mask_row(pass, step, member, i);
            EACH(j, width) {
                dx[i * width + j] += share * mask[j] * g[i * width + j];
                total += mask[j] * g[i * width + j] * x[i * width + j];
            }
        }
        return total;
    }
    if (step->primitive < DROPOUT) {
        const real below = slope_below_zero(pass, step);
        EACH(i, n * width) {
            real passed = (x[i] > 0 ? 1 : below) * g[i];
            dx[i] += share * passed, total += passed * x[i];
        }
        return total;
    }
    /* The gradients of the bias and of a norm's weight, before the share. */
    real *restrict of_bias = spare, *restrict of_weight = spare + width, *restrict rest = spare + 2 * width;
    EACH(j, width) of_bias[j] = of_weight[j] = 0;
    EACH(i, n) EACH(j, width) of_bias[j] += g[i * width + j];
    if (step->primitive == DENSE) {
        if (pass->gradients) multiply((Product){g, x, pass->gradients + first, share, 1, width, n, inputs}, width);
        if (dx) {
            memset(rest, 0, n * inputs * sizeof(real));
            multiply((Product){g, weight, rest, 1, width, 1, width, inputs}, n);
            EACH(i, n * inputs) dx[i] += share * rest[i], total += rest[i] * x[i];
        }
    } else if (step->primitive == BATCH_NORM) {
        real *mean = rest, *scale = rest + width, part = (real)1 / n;
        column_moments(x, n, width, mean, scale);
        EACH(j, width) scale[j] = 1 / sqrt(scale[j] + epsilon);
        EACH(i, n) EACH(j, width) of_weight[j] += g[i * width + j] * (x[i * width + j] - mean[j]) * scale[j];
        EACH(i, n) EACH(j, width) {
            real common = (of_bias[j] + (x[i * width + j] - mean[j]) * scale[j] * of_weight[j]) * part;
            dx[i * width + j] += share * weight[j] * scale[j] * (g[i * width + j] - common);
        }
    } else {
        real *mean = rest, *scale = rest + n;
        row_moments(x, n, width, epsilon, mean, scale);
        EACH(i, n) {
            real sum = 0, product = 0;
            EACH(j, width) {
                real part = g[i * width + j] * (x[i * width + j] - mean[i]) * scale[i];
                of_weight[j] += part, sum += g[i * width + j] * weight[j], product += part * weight[j];
            }
            sum /= width, product *= scale[i] / width;
            EACH(j, width) {
                real common = sum + (x[i * width + j] - mean[i]) * product;
                dx[i * width + j] += share * scale[i] * (g[i * width + j] * weight[j] - common);
            }
        }
    }
    EACH(j, width) total += of_bias[j] * bias[j] + of_weight[j] * weight[j];
    if (pass->gradients) EACH(j, width) pass->gradients[first + weights + j] = share * of_bias[j];
    if (pass->gradients && step->primitive != DENSE) EACH(j, width) pass->gradients[first + j] = share * of_weight[j];
    return total;
}

/* Loops whose length is known when they are compiled are much quicker, so the default width has a copy of its own. */
#define FOR_WIDTH(function, ...) \
    (step->width == 32 ? function(pass, step, member, 32, __VA_ARGS__) : function(pass, step, member, step->width, __VA_ARGS__))

static void run_member(const Pass *pass, int64_t member, real *values) {
    const int64_t n = pass->n, size = n * pass->columns;
    const real *input = pass->inputs + member * n * pass->program->inputs, *mix = pass->mix + member * pass->mix_size;
    const Instruction *last = pass->program + pass->length - 1;
    real *gradients = values + size, *spare = gradients + size, *logits = values + n * last->target;
    memset(values, 0, (pass->labels ? 2 : 1) * size * sizeof(real));
    for (const Instruction *step = pass->program; step <= last; step++) {
        real share = step->edge_operation < 0 ? 1 : mix[step->edge_operation];
        if (share == 0 && !pass->mix_gradients) continue;
        const real *x = step->source < 0 ? input : values + n * step->source;
        FOR_WIDTH(forward, step->is_last ? share : 1, x, values + n * step->target, spare);
    }
    memcpy(pass->logits + member * n, logits, n * sizeof(real));
    if (!pass->labels) return;
    EACH(i, n) gradients[n * last->target + i] = (1 / (1 + exp(-logits[i])) - pass->labels[member * n + i]) / n;
    if (pass->gradients) memset(pass->gradients + member * pass->parameter_count, 0, pass->parameter_count * sizeof(real));
    EACH(back, pass->length) {
        const Instruction *step = last - back;
        real share = step->edge_operation < 0 ? 1 : mix[step->edge_operation];
        if (share == 0 && !pass->mix_gradients) continue;
        const real *x = step->source < 0 ? input : values + n * step->source;
        real *dx = step->source < 0 ? NULL : gradients + n * step->source;
        real of_share = FOR_WIDTH(backward, step->is_last ? share : 1, x, gradients + n * step->target, dx, spare);
        if (pass->mix_gradients && step->edge_operation >= 0 && step->is_last)
            pass->mix_gradients[member * pass->mix_size + step->edge_operation] += of_share;
    }
}

void run(const Pass *pass) {
#pragma omp parallel for num_threads(pass->threads) if (pass->threads > 1)
    EACH(member, pass->members) run_member(pass, member, pass->workspace + omp_get_thread_num() * pass->workspace_size);
}
