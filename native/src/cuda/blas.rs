//! Products through cuBLASLt.
//!
//! cuBLASLt is column-major, so it sees each of our matrices transposed. It is asked for
//! `resultᵀ = rhsᵀ @ lhsᵀ`: its A is our `rhs`, its B our `lhs`, and the rows of its D our columns.
//! With both operands along `k`, that is the "TN" form which its 8-bit kernels require.

use std::{ffi::c_void, fmt, sync::Arc};

use cudarc::cublaslt::{
    result::{self as lt, CublasError},
    sys::{
        self, cublasLtMatmulDescAttributes_t as Setting, cublasLtMatmulPreferenceAttributes_t as Preference,
        cudaDataType_t as Type,
    },
};

use super::{
    driver::{Card, Context, Mapping},
    failed, require, unavailable,
};
use crate::{
    DType::{self, BF16, F16, F32, Float8E4M3Fn, Float8E5M2},
    Result,
    accelerator::{Matrix, Product, Scaling},
};

/// Every function of the library that this file calls.
const SYMBOLS: [&str; 13] = [
    "cublasLtGetVersion",
    "cublasLtCreate",
    "cublasLtDestroy",
    "cublasLtMatrixLayoutCreate",
    "cublasLtMatrixLayoutDestroy",
    "cublasLtMatmulDescCreate",
    "cublasLtMatmulDescSetAttribute",
    "cublasLtMatmulDescDestroy",
    "cublasLtMatmulPreferenceCreate",
    "cublasLtMatmulPreferenceSetAttribute",
    "cublasLtMatmulPreferenceDestroy",
    "cublasLtMatmulAlgoGetHeuristic",
    "cublasLtMatmul",
];

/// The oldest version that is used, and the first with a scale for each row.
const OLDEST_VERSION: usize = 12_00_00;
const VECTORS_VERSION: usize = 12_09_00;
/// What NVIDIA recommends for its largest cards.
const WORKSPACE_BYTES: usize = 32 << 20;
/// The values of `cublasOperation_t`, which cudarc declares only for cuBLAS.
const AS_STORED: i32 = 0;
const TRANSPOSED: i32 = 1;

/// The library, found with all of [`SYMBOLS`].
pub(super) struct Library {
    version: usize,
}

impl Library {
    pub fn load() -> Result<Self> {
        require!(sys, "libcublasLt", "put cuBLAS 12 or 13 on the library path", SYMBOLS)?;
        // SAFETY: it takes nothing and needs no context.
        let library = Self { version: unsafe { sys::cublasLtGetVersion() } };
        if library.version < OLDEST_VERSION {
            return Err(unavailable(format!("{library} is too old; put cuBLAS 12 or 13 on the library path")));
        }
        Ok(library)
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cuBLASLt {}.{}.{}", self.version / 10_000, self.version / 100 % 100, self.version % 100)
    }
}

/// The arrays of a product on the card; 0 for one that it does not have.
pub(super) struct Addresses {
    pub lhs: u64,
    pub rhs: u64,
    pub lhs_scale: u64,
    pub rhs_scale: u64,
    pub bias: u64,
    pub output: u64,
}

pub(super) struct Blas {
    pub library: Library,
    handle: sys::cublasLtHandle_t,
    workspace: Mapping,
    context: Arc<Context>,
    capability: (i32, i32),
}

// SAFETY: a handle belongs to a context and to no thread, and each call makes that context current.
unsafe impl Send for Blas {}

impl Blas {
    pub fn new(library: Library, context: &Arc<Context>, card: &Card) -> Result<Self> {
        let workspace = Mapping::allocate(context, WORKSPACE_BYTES)?;
        let _current = context.enter()?;
        let handle = check("cublasLtCreate", lt::create_handle())?;
        Ok(Self { library, handle, workspace, context: Arc::clone(context), capability: card.capability })
    }

    /// Whether the manual lists the combination, and the library then finds a kernel for it.
    pub fn supports(&self, product: &Product) -> bool {
        // The search looks only at whether an address is set, and at its alignment.
        let any = self.workspace.start();
        let addresses = Addresses { lhs: any, rhs: any, lhs_scale: any, rhs_scale: any, bias: any, output: any };
        let search = |_current| self.search(&Problem::new(product, &addresses)?);
        self.is_listed(product) && self.context.enter().and_then(search).is_ok()
    }

    fn is_listed(&self, &Product { lhs, rhs, scaling, bias, output, .. }: &Product) -> bool {
        if lhs.dtype.bits() == 16 {
            return scaling == Scaling::None
                && (output == lhs.dtype || output == F32)
                && bias.is_none_or(|bias| bias == output);
        }
        let has_vectors = self.capability == (9, 0) && self.library.version >= VECTORS_VERSION;
        // An 8-bit result saturates, which is our rule for float8_e4m3fn and not for float8_e5m2.
        let gives_output = matches!(output, BF16 | F16 | F32) || output == Float8E4M3Fn && scaling != Scaling::Vectors;
        self.capability >= (8, 9)
            && (lhs.dtype, rhs.dtype) != (Float8E5M2, Float8E5M2)
            && (scaling != Scaling::Vectors || has_vectors)
            && gives_output
            && bias.is_none_or(|bias| bias == if output == F16 { F16 } else { BF16 })
    }

    /// The library's best kernel for `problem`. It keeps a cache of these.
    fn search(&self, problem: &Problem) -> Result<sys::cublasLtMatmulAlgo_t> {
        let preference =
            Owned::new("cublasLtMatmulPreferenceCreate", lt::create_matmul_pref(), lt::destroy_matmul_pref)?;
        preference.prefer(Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, WORKSPACE_BYTES as u64)?;
        // Otherwise the parts of a split sum may be rounded to the output's dtype.
        let in_float32 = sys::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
        preference.prefer(Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, in_float32 as u32)?;
        let Problem { operation, a, b, c, d } = problem;
        // SAFETY: the handle and the descriptors are alive, and no address in them is read.
        let found = unsafe {
            lt::get_matmul_algo_heuristic(
                self.handle,
                operation.raw,
                a.raw,
                b.raw,
                c.as_ref().unwrap_or(d).raw,
                d.raw,
                preference.raw,
            )
        };
        Ok(check("cublasLtMatmulAlgoGetHeuristic", found)?.algo)
    }

    /// Queues `product` on the context's stream.
    ///
    /// # Safety
    ///
    /// Each address is that of an array of the size that `product` gives it, in this context. Until the
    /// stream has been waited for, they all stay mapped and no other driver uses them.
    pub unsafe fn multiply(&self, product: &Product, addresses: &Addresses, factor: f32) -> Result<()> {
        let _current = self.context.enter()?;
        let problem = Problem::new(product, addresses)?;
        let (algorithm, beta) = (self.search(&problem)?, 0f32);
        let Problem { operation, a, b, c, d } = &problem;
        // With a beta of 0, C is not read. It may be D only where it has D's layout.
        let (c_address, c) = c.as_ref().map_or((addresses.output, d), |c| (0, c));
        // SAFETY: the caller vouches for the arrays. The two numbers are float32, the operation's scale
        // type, and are read before the call returns, as are the descriptors and the algorithm. The
        // workspace is aligned by the driver, and only this stream uses it.
        let queued = unsafe {
            lt::matmul(
                self.handle,
                operation.raw,
                (&raw const factor).cast(),
                (&raw const beta).cast(),
                addresses.rhs as *const c_void,
                a.raw,
                addresses.lhs as *const c_void,
                b.raw,
                c_address as *const c_void,
                c.raw,
                addresses.output as *mut c_void,
                d.raw,
                &algorithm,
                self.workspace.start() as *mut c_void,
                WORKSPACE_BYTES,
                self.context.stream().cast(),
            )
        };
        check("cublasLtMatmul", queued)
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: the handle is ours and is not used again. Destroying it waits for its work.
            let _ = unsafe { lt::destroy_handle(self.handle) };
        }
    }
}

/// The descriptors of one product, under cuBLASLt's names.
struct Problem {
    operation: Owned<sys::cublasLtMatmulDesc_t>,
    a: Owned<sys::cublasLtMatrixLayout_t>,
    b: Owned<sys::cublasLtMatrixLayout_t>,
    /// Where it differs from `d`: C is never 8-bit.
    c: Option<Owned<sys::cublasLtMatrixLayout_t>>,
    d: Owned<sys::cublasLtMatrixLayout_t>,
}

impl Problem {
    fn new(&Product { m, n, k, lhs, rhs, scaling, bias, output }: &Product, addresses: &Addresses) -> Result<Self> {
        let created = lt::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, Type::CUDA_R_32F);
        let operation = Owned::new("cublasLtMatmulDescCreate", created, lt::destroy_matmul_desc)?;
        operation.set(Setting::CUBLASLT_MATMUL_DESC_TRANSA, if rhs.along_k { TRANSPOSED } else { AS_STORED })?;
        operation.set(Setting::CUBLASLT_MATMUL_DESC_TRANSB, if lhs.along_k { AS_STORED } else { TRANSPOSED })?;
        if scaling != Scaling::None {
            // A null address stands for 1.
            operation.set(Setting::CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, addresses.rhs_scale)?;
            operation.set(Setting::CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, addresses.lhs_scale)?;
        }
        if scaling == Scaling::Vectors {
            let mode = sys::cublasLtMatmulMatrixScale_t::CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F as i32;
            operation.set(Setting::CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode)?;
            operation.set(Setting::CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode)?;
        }
        if let Some(bias) = bias {
            operation
                .set(Setting::CUBLASLT_MATMUL_DESC_EPILOGUE, sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS as u32)?;
            operation.set(Setting::CUBLASLT_MATMUL_DESC_BIAS_POINTER, addresses.bias)?;
            operation.set(Setting::CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, data_type(bias)? as i32)?;
        }
        // Each of our lines is one of its columns.
        let operand = |Matrix { dtype, along_k, stride }: Matrix, other: usize| {
            layout(dtype, if along_k { [k, other] } else { [other, k] }, stride)
        };
        Ok(Self {
            operation,
            a: operand(rhs, n)?,
            b: operand(lhs, m)?,
            c: (output.bits() == 8).then(|| layout(BF16, [n, m], n)).transpose()?,
            d: layout(output, [n, m], n)?,
        })
    }
}

fn layout(dtype: DType, [rows, columns]: [usize; 2], stride: usize) -> Result<Owned<sys::cublasLtMatrixLayout_t>> {
    let created = lt::create_matrix_layout(data_type(dtype)?, rows as u64, columns as u64, stride as i64);
    Owned::new("cublasLtMatrixLayoutCreate", created, lt::destroy_matrix_layout)
}

fn data_type(dtype: DType) -> Result<Type> {
    match dtype {
        F32 => Ok(Type::CUDA_R_32F),
        F16 => Ok(Type::CUDA_R_16F),
        BF16 => Ok(Type::CUDA_R_16BF),
        Float8E4M3Fn => Ok(Type::CUDA_R_8F_E4M3),
        Float8E5M2 => Ok(Type::CUDA_R_8F_E5M2),
        _ => Err(unavailable(format!("cuBLASLt has no {dtype}"))),
    }
}

/// A descriptor, which is destroyed with this.
struct Owned<T: Copy> {
    raw: T,
    destroy: unsafe fn(T) -> Result<(), CublasError>,
}

impl<T: Copy> Owned<T> {
    fn new(
        call: &str,
        created: Result<T, CublasError>,
        destroy: unsafe fn(T) -> Result<(), CublasError>,
    ) -> Result<Self> {
        Ok(Self { raw: check(call, created)?, destroy })
    }
}

impl Owned<sys::cublasLtMatmulDesc_t> {
    fn set<V: Copy>(&self, setting: Setting, value: V) -> Result<()> {
        // SAFETY: the library copies the bytes of `value`, and refuses a size that is not the attribute's.
        let set =
            unsafe { lt::set_matmul_desc_attribute(self.raw, setting, (&raw const value).cast(), size_of::<V>()) };
        check("cublasLtMatmulDescSetAttribute", set)
    }
}

impl Owned<sys::cublasLtMatmulPreference_t> {
    fn prefer<V: Copy>(&self, preference: Preference, value: V) -> Result<()> {
        // SAFETY: the library copies the bytes of `value`, and refuses a size that is not the attribute's.
        let set =
            unsafe { lt::set_matmul_pref_attribute(self.raw, preference, (&raw const value).cast(), size_of::<V>()) };
        check("cublasLtMatmulPreferenceSetAttribute", set)
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the descriptor came from the call that `destroy` undoes, and queued work does not refer to it.
        let _ = unsafe { (self.destroy)(self.raw) };
    }
}

fn check<T>(call: &str, outcome: Result<T, CublasError>) -> Result<T> {
    outcome
        .map_err(|CublasError(status)| failed(call, status, status == sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED))
}
