//! The list of kernel templates.

macro_rules! templates {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// A file of `wgsl/kernels/`. Its opening comment says what it needs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Template {
            $($(#[$doc])* $variant,)*
        }

        impl Template {
            /// Every template.
            pub const ALL: &[Template] = &[$(Self::$variant),*];

            /// The file's name, without its ending.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub(crate) const fn source(self) -> &'static str {
                match self { $(Self::$variant => include_str!(concat!(env!("WGSL"), "/kernels/", $name, ".wgsl"))),* }
            }
        }
    };
}

templates! {
    /// An elementwise expression.
    Map = "map",
    /// An elementwise expression with a transposed input.
    Transpose = "transpose",
    /// An expression over rows that includes reductions of those rows.
    Rows = "rows",
    /// A reduction whose terms lie together.
    Reduce = "reduce",
    /// A reduction whose results lie together.
    ReduceColumns = "reduce_columns",
    /// A register-tiled matrix product.
    Matmul = "matmul",
    /// A float16 matrix product on matrix units.
    MatmulUnits = "matmul_units",
    /// A matrix product of 64-bit numbers.
    MatmulWide = "matmul_wide",
    /// Vectors times a matrix whose columns are contiguous.
    Matvec = "matvec",
    /// The same for a matrix of 4- or 8-bit codes with scales.
    MatvecQuantized = "matvec_quantized",
    /// Vectors times a matrix whose rows are contiguous.
    Vecmat = "vecmat",
    /// One pass of a merge sort.
    Merge = "merge",
    /// Attention for many queries.
    Attention = "attention",
    /// Attention for a few queries.
    AttentionDecode = "attention_decode",
    /// Joins the parts of a split [`AttentionDecode`](Self::AttentionDecode).
    AttentionMerge = "attention_merge",
    /// What attention's backward pass has to know of each query's scores.
    AttentionSummary = "attention_summary",
    /// The gradient of attention for its queries, keys or values.
    AttentionGradient = "attention_gradient",
}
