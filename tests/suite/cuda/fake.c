// Stands in for libcuda and libcublasLt, on memory that lavapipe exports.
//
// It keeps to NVIDIA's manuals, with the numbers of their headers, and aborts on a call that breaks
// a rule. Each file in the folder $FAKE_CUDA is a setting, which a test may change at any time.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RULE(holds) ((holds) ? (void)0 : (fprintf(stderr, "fake CUDA: %s broke the rule %s\n", __func__, #holds), abort()))
// A setting with the name of a function is the status that it fails with.
#define MAY_FAIL for (int status = number(__func__, 0); status;) return status
#define IN_CONTEXT RULE(depth > 0)

enum { CUDA_R_32F = 0, CUDA_R_16F = 2, CUDA_R_16BF = 14, CUDA_R_8F_E4M3 = 28, CUDA_R_8F_E5M2 = 29 };
enum { CUBLAS_COMPUTE_32F = 68, CUBLAS_STATUS_INVALID_VALUE = 7, CUBLAS_STATUS_NOT_SUPPORTED = 15 };
enum { CUBLASLT_EPILOGUE_DEFAULT = 1, CUBLASLT_EPILOGUE_BIAS = 4, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F = 3 };
enum { CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3 };
enum {
    CUBLASLT_MATMUL_DESC_TRANSA = 3,
    CUBLASLT_MATMUL_DESC_TRANSB = 4,
    CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
    CUBLASLT_MATMUL_DESC_A_SCALE_POINTER = 17,
    CUBLASLT_MATMUL_DESC_B_SCALE_POINTER = 18,
    CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = 26,
    CUBLASLT_MATMUL_DESC_A_SCALE_MODE = 31,
    CUBLASLT_MATMUL_DESC_B_SCALE_MODE = 32,
};

static _Thread_local int depth;
static int retained, live_objects;

static FILE *setting(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("FAKE_CUDA"), name);
    return fopen(path, "r");
}

static int number(const char *name, int value) {
    FILE *file = setting(name);
    if (file) RULE(fscanf(file, "%d", &value) == 1 && fclose(file) == 0);
    return value;
}

static void *create(size_t size) { return live_objects++, calloc(1, size); }
static int destroy(void *object) { return RULE(object), live_objects--, free(object), 0; }
__attribute__((destructor)) static void at_exit(void) { RULE(retained == 0 && live_objects == 0 && depth == 0); }

// The cards. The second is the adapter, and by default an H100.

int cuInit(unsigned flags) { MAY_FAIL; return RULE(flags == 0), 0; }
int cuDeviceGetCount(int *count) { return *count = 2, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = 100 + ordinal, 0; }

int cuDeviceGetUuid_v2(uint8_t uuid[16], int device) {
    memset(uuid, device, 16);
    FILE *file = device == 101 ? setting("uuid") : NULL;
    for (int i = 0; file && i < 16; i++) RULE(fscanf(file, "%2hhx", &uuid[i]) == 1);
    return file ? fclose(file) : 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    RULE(device == 101);
    switch (attribute) {
    case 13: return *value = number("kilohertz", 1980000), 0;
    case 16: return *value = number("processors", 132), 0;
    case 36: return *value = 2619000, 0;
    case 37: return *value = 5120, 0;
    case 75: return *value = number("capability", 90) / 10, 0;
    case 76: return *value = number("capability", 90) % 10, 0;
    default: return 1;
    }
}

int cuDevicePrimaryCtxRetain(void **context, int device) { MAY_FAIL; return RULE(device == 101), retained++, *context = &retained, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return RULE(device == 101 && retained-- > 0), 0; }
int cuCtxPushCurrent_v2(void *context) { return RULE(context == &retained && retained > 0), depth++, 0; }
int cuCtxPopCurrent_v2(void **context) { return RULE(depth-- > 0), *context = &retained, 0; }

// Memory.

typedef struct { char *file, *start; size_t file_size, size; int is_mapped; } Memory;
typedef struct { int type; union { int fd; void *others[2]; } handle; uint64_t size; unsigned flags; } Import;
typedef struct { uint64_t offset, size; unsigned flags; } Range;
static Memory memories[1024];

static Memory *vacant(void) {
    Memory *memory = memories;
    while (memory->start) RULE(++memory < memories + 1024);
    return live_objects++, memory;
}

static Memory *around(const void *start, size_t size) {
    for (Memory *memory = memories; memory < memories + 1024; memory++) {
        const char *at = start;
        if (memory->is_mapped && at >= memory->start && at + size <= memory->start + memory->size) return memory;
    }
    return NULL;
}

int cuMemAlloc_v2(char **start, size_t size) {
    IN_CONTEXT; MAY_FAIL;
    *vacant() = (Memory){.start = *start = aligned_alloc(256, size), .size = size, .is_mapped = 1};
    return 0;
}

int cuImportExternalMemory(Memory **memory, const Import *import) {
    IN_CONTEXT; MAY_FAIL;
    RULE(import->type == 1 && import->flags == 0);
    struct stat status;
    RULE(fstat(import->handle.fd, &status) == 0);
    char *file = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, import->handle.fd, 0);
    RULE(file != MAP_FAILED && close(import->handle.fd) == 0);
    // Mesa's file starts with its own size and the offset of the memory.
    size_t offset = ((size_t *)file)[1];
    RULE(((size_t *)file)[0] == (size_t)status.st_size && offset + import->size <= (size_t)status.st_size);
    *(*memory = vacant()) = (Memory){file, file + offset, status.st_size, import->size, 0};
    return 0;
}

int cuExternalMemoryGetMappedBuffer(char **start, Memory *memory, const Range *range) {
    IN_CONTEXT; MAY_FAIL;
    RULE(range->offset == 0 && range->size == memory->size && range->flags == 0);
    return memory->is_mapped = 1, *start = memory->start, 0;
}

#ifndef LACKS_A_SYMBOL
int cuDestroyExternalMemory(Memory *memory) {
    IN_CONTEXT; RULE(memory->file && !memory->is_mapped);
    return munmap(memory->file, memory->file_size), *memory = (Memory){0}, live_objects--, 0;
}
#endif

// The stream. It runs its work as late as it may, or with the setting `eager` as early.

typedef struct { int type; uint64_t rows, columns; int64_t stride; } Layout;
typedef struct { int32_t transposed[2], mode[2], epilogue, bias_type; const float *scale[2]; const void *bias; } Operation;
typedef struct { Operation operation; Layout layouts[3]; const void *a, *b; void *d; float alpha; size_t clears; } Work;
static Work queue[256];
static int queued;

static void multiply(const Work *work);

static void drain(void) {
    for (Work *work = queue; work < queue + queued; work++) {
        if (work->clears) memset(work->d, 0, work->clears);
        else if (!number("idle", 0)) multiply(work);
    }
    queued = 0;
}

static int enqueue(Work work) {
    queue[queued++] = work;
    if (queued == 256 || number("eager", 0)) drain();
    return 0;
}

int cuStreamCreate(void **stream, unsigned flags) { IN_CONTEXT; MAY_FAIL; return RULE(flags <= 1), *stream = create(1), 0; }
int cuStreamDestroy_v2(void *stream) { IN_CONTEXT; return destroy(stream); }

int cuStreamSynchronize(void *stream) {
    IN_CONTEXT; RULE(stream);
    int status = number(__func__, 0);
    return status ? (queued = 0, status) : (drain(), 0);
}

int cuMemsetD8Async(void *start, unsigned char value, size_t size, void *stream) {
    IN_CONTEXT; MAY_FAIL; RULE(stream && value == 0 && around(start, size));
    return enqueue((Work){.d = start, .clears = size});
}

int cuMemFree_v2(char *start) {
    Memory *memory = around(start, 1);
    IN_CONTEXT; RULE(memory && memory->start == start && queued == 0);
    memory->is_mapped = 0;
    if (!memory->file) destroy(start), *memory = (Memory){0};
    return 0;
}

// Numbers. A narrow float is known by its bits of mantissa and exponent.

static int size_of(int type) { return type == CUDA_R_32F ? 4 : type >= CUDA_R_8F_E4M3 ? 1 : 2; }
static int mantissa_of(int type) { return type == CUDA_R_16F ? 10 : type == CUDA_R_16BF ? 7 : type == CUDA_R_8F_E4M3 ? 3 : 2; }
static int bias_of(int type) { return (1 << (8 * size_of(type) - 2 - mantissa_of(type))) - 1; }

static float load(int type, const void *array, size_t at) {
    if (type == CUDA_R_32F) return ((const float *)array)[at];
    int code = size_of(type) == 1 ? ((const uint8_t *)array)[at] : ((const uint16_t *)array)[at];
    int sign = 1 << (8 * size_of(type) - 1), bits = mantissa_of(type);
    int exponent = (code & (sign - 1)) >> bits, fraction = code & ((1 << bits) - 1);
    float size = ldexpf(fraction + (exponent ? 1 << bits : 0), (exponent ? exponent : 1) - bias_of(type) - bits);
    if (type == CUDA_R_8F_E4M3 ? (code & 127) == 127 : exponent == 2 * bias_of(type) + 1) size = fraction ? NAN : INFINITY;
    return code & sign ? -size : size;
}

// Rounds to nearest even. An 8-bit result saturates.
static void store(int type, void *array, size_t at, float value) {
    if (type == CUDA_R_32F) return (void)(((float *)array)[at] = value);
    int sign = 1 << (8 * size_of(type) - 1), bits = mantissa_of(type), least = 1 - bias_of(type);
    int infinity = (2 * bias_of(type) + 1) << bits, top = type == CUDA_R_8F_E4M3 ? 126 : infinity - (type == CUDA_R_8F_E5M2);
    double size = fmin(fabs(value), 1e60);
    int exponent = size > 0 && ilogb(size) > least ? ilogb(size) : least;
    int code = ((exponent - least) << bits) + (int)rint(ldexp(size, bits - exponent));
    code = (isnan(value) ? sign - 1 : code < top ? code : top) | (signbit(value) ? sign : 0);
    if (size_of(type) == 1) ((uint8_t *)array)[at] = code;
    else ((uint16_t *)array)[at] = code;
}

// As Ada and Hopper are reported to sum 8-bit products: 32 at a time, with the running sum, each cut
// to the top 14 bits of the largest. Every 128 terms the running sum moves to float32.
static float sum_in_14_bits(const float *terms, size_t count) {
    float total = 0, running = 0;
    for (size_t start = 0; start < count; start += 32) {
        size_t end = start + 32 < count ? start + 32 : count;
        float largest = fabsf(running);
        for (size_t i = start; i < end; i++) largest = fmaxf(largest, fabsf(terms[i]));
        float unit = isnormal(largest) ? ldexpf(1, ilogbf(largest) - 13) : 1;
        running = truncf(running / unit) * unit;
        for (size_t i = start; i < end; i++) running += truncf(terms[i] / unit) * unit;
        if (end % 128 == 0 || end == count) total += running, running = 0;
    }
    return total;
}

// The elements of a column-major matrix, in lines along k, which runs down its columns or else its rows.
static float *unpack(Layout layout, const void *array, int k_runs_down) {
    float *lines = malloc(layout.rows * layout.columns * sizeof(float));
    for (size_t column = 0; column < layout.columns; column++)
        for (size_t row = 0; row < layout.rows; row++)
            lines[k_runs_down ? column * layout.rows + row : row * layout.columns + column] =
                load(layout.type, array, column * layout.stride + row);
    return lines;
}

static void multiply(const Work *work) {
    const Operation *op = &work->operation;
    Layout a = work->layouts[0], d = work->layouts[2];
    size_t k = op->transposed[0] ? a.rows : a.columns;
    float *left = unpack(a, work->a, op->transposed[0]), *right = unpack(work->layouts[1], work->b, !op->transposed[1]);
    float *terms = malloc(k * sizeof(float));
    for (size_t j = 0; j < d.columns; j++)
        for (size_t i = 0; i < d.rows; i++) {
            float sum = 0;
            for (size_t l = 0; l < k; l++) sum += terms[l] = left[i * k + l] * right[j * k + l];
            if (size_of(a.type) == 1) sum = sum_in_14_bits(terms, k);
            float factor = work->alpha;
            if (op->scale[0]) factor *= op->scale[0][op->mode[0] ? i : 0];
            if (op->scale[1]) factor *= op->scale[1][op->mode[1] ? j : 0];
            float bias = op->epilogue == CUBLASLT_EPILOGUE_BIAS ? load(op->bias_type, op->bias, i) : 0;
            store(d.type, work->d, j * d.stride + i, (work->alpha ? factor * sum : 0) + bias);
        }
    free(left), free(right), free(terms);
}

// cuBLASLt.

typedef struct { uint64_t workspace; uint32_t reductions; } Preference;
typedef struct { uint64_t algorithm[8]; size_t workspace; int state; float waves; int reserved[4]; } Found;

size_t cublasLtGetVersion(void) { return number("version", 120901); }
int cublasLtCreate(void **handle) { IN_CONTEXT; MAY_FAIL; return *handle = create(1), 0; }
int cublasLtDestroy(void *handle) { IN_CONTEXT; return destroy(handle); }
int cublasLtMatrixLayoutDestroy(Layout *layout) { return destroy(layout); }
int cublasLtMatmulDescDestroy(Operation *operation) { return destroy(operation); }
int cublasLtMatmulPreferenceCreate(Preference **preference) { return *preference = create(sizeof(Preference)), 0; }
int cublasLtMatmulPreferenceDestroy(Preference *preference) { return destroy(preference); }

int cublasLtMatrixLayoutCreate(Layout **layout, int type, uint64_t rows, uint64_t columns, int64_t stride) {
    RULE(stride >= (int64_t)rows);
    return *(*layout = create(sizeof(Layout))) = (Layout){type, rows, columns, stride}, 0;
}

int cublasLtMatmulDescCreate(Operation **operation, int compute_type, int scale_type) {
    RULE(compute_type == CUBLAS_COMPUTE_32F && scale_type == CUDA_R_32F);
    return *(*operation = create(sizeof(Operation))) = (Operation){.epilogue = CUBLASLT_EPILOGUE_DEFAULT}, 0;
}

#define ATTRIBUTE(name, field) case name: return RULE(size == sizeof(field)), memcpy(&field, value, size), 0

int cublasLtMatmulDescSetAttribute(Operation *op, int attribute, const void *value, size_t size) {
    switch (attribute) {
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_TRANSA, op->transposed[0]);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_TRANSB, op->transposed[1]);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_EPILOGUE, op->epilogue);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_BIAS_POINTER, op->bias);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, op->bias_type);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, op->scale[0]);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, op->scale[1]);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, op->mode[0]);
        ATTRIBUTE(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, op->mode[1]);
    }
    return CUBLAS_STATUS_INVALID_VALUE;
}

int cublasLtMatmulPreferenceSetAttribute(Preference *preference, int attribute, const void *value, size_t size) {
    switch (attribute) {
        ATTRIBUTE(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, preference->workspace);
        ATTRIBUTE(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, preference->reductions);
    }
    return CUBLAS_STATUS_INVALID_VALUE;
}

// What the manual requires of a product's sizes and types.
static void check_problem(const Operation *op, const Layout *a, const Layout *b, const Layout *c, const Layout *d) {
    RULE((op->transposed[0] ? a->columns : a->rows) == d->rows && (op->transposed[1] ? b->rows : b->columns) == d->columns);
    RULE((op->transposed[0] ? a->rows : a->columns) == (op->transposed[1] ? b->columns : b->rows));
    RULE(c->rows == d->rows && c->columns == d->columns);
    for (const Layout **each = (const Layout *[]){a, b, c, d, NULL}; *each; each++)
        RULE((*each)->rows * size_of((*each)->type) % 16 == 0 && (*each)->stride * size_of((*each)->type) % 16 == 0);
    int has_bias = op->epilogue == CUBLASLT_EPILOGUE_BIAS;
    RULE(has_bias ? op->bias != NULL : op->epilogue == CUBLASLT_EPILOGUE_DEFAULT);
    if (size_of(a->type) == 2) {
        RULE(a->type == b->type && c->type == d->type && (d->type == a->type || d->type == CUDA_R_32F));
        RULE(!op->scale[0] && !op->scale[1] && !op->mode[0] && !op->mode[1] && (!has_bias || op->bias_type == d->type));
        return;
    }
    RULE(number("capability", 90) >= 89 && op->transposed[0] == 1 && op->transposed[1] == 0);
    RULE(size_of(b->type) == 1 && (a->type == CUDA_R_8F_E4M3 || b->type == CUDA_R_8F_E4M3));
    RULE(size_of(d->type) == 1 ? size_of(c->type) == 2 : c->type == d->type);
    RULE(!has_bias || op->bias_type == (c->type == CUDA_R_16F ? CUDA_R_16F : CUDA_R_16BF));
    RULE(op->mode[0] == op->mode[1]);
    if (op->mode[0]) {
        RULE(op->mode[0] == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F && op->scale[0] && op->scale[1] && size_of(d->type) > 1);
        RULE(number("capability", 90) == 90 && cublasLtGetVersion() >= 120900);
    }
}

int cublasLtMatmulAlgoGetHeuristic(void *handle, Operation *op, Layout *a, Layout *b, Layout *c, Layout *d,
                                   Preference *preference, int wanted, Found *found, int *count) {
    IN_CONTEXT; RULE(handle && wanted == 1 && preference->reductions == 2);
    check_problem(op, a, b, c, d);
    if (op->bias && number("lacks_bias", 0)) return CUBLAS_STATUS_NOT_SUPPORTED;
    return *found = (Found){.algorithm = {preference->workspace}}, *count = 1, 0;
}

// Whether an array is mapped, and as aligned as the search assumes by default.
static int holds(const void *array, size_t size) {
    Memory *memory = around(array, size);
    return memory && ((const char *)array - memory->start) % 256 == 0;
}

static size_t extent(const Layout *layout) { return ((layout->columns - 1) * layout->stride + layout->rows) * size_of(layout->type); }

int cublasLtMatmul(void *handle, Operation *op, const float *alpha, const void *a, Layout *a_layout, const void *b,
                   Layout *b_layout, const float *beta, const void *c, Layout *c_layout, void *d, Layout *d_layout,
                   const uint64_t *algorithm, void *workspace, size_t workspace_size, void *stream) {
    IN_CONTEXT; MAY_FAIL;
    check_problem(op, a_layout, b_layout, c_layout, d_layout);
    RULE(handle && stream && *beta == 0 && (c != d || c_layout == d_layout));
    RULE(algorithm[0] <= workspace_size && holds(workspace, workspace_size));
    RULE(holds(a, extent(a_layout)) && holds(b, extent(b_layout)) && holds(d, extent(d_layout)));
    RULE(around(d, 1) != around(a, 1) && around(d, 1) != around(b, 1));
    RULE(!op->bias || holds(op->bias, d_layout->rows * size_of(op->bias_type)));
    RULE(!op->scale[0] || holds(op->scale[0], 4 * (op->mode[0] ? d_layout->rows : 1)));
    RULE(!op->scale[1] || holds(op->scale[1], 4 * (op->mode[1] ? d_layout->columns : 1)));
    return enqueue((Work){*op, {*a_layout, *b_layout, *d_layout}, a, b, d, *alpha, 0});
}
