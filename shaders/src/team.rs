//! Reductions across the threads of a workgroup.

use crate::{Type, emit};

/// Threads that combine one value each, so that all of them get the result. Every thread of the
/// workgroup has to make the call; the workgroup may hold many teams.
///
/// A team gives the template these functions:
///
/// - `{name}_identity() -> element`
/// - `{name}_combine(quad, quad) -> quad`, lane by lane, within one thread
/// - `{name}_one(element, thread) -> element`, across the team
/// - `{name}_quad(quad, thread) -> quad`, lane by lane, across the team
/// - `{name}_fold(quad, thread) -> element`, across the lanes and the team
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Team {
    /// The prefix of the functions.
    pub name: &'static str,
    /// The type that is combined.
    pub ty: Type,
    /// The library function that combines, less its prefix.
    pub combine: &'static str,
    /// The number of threads, a power of two.
    pub threads: u32,
    /// The distance between their indices, a power of two.
    pub spacing: u32,
}

/// Each thread reads at most 2 to this power values between two barriers.
const BITS_PER_ROUND: u32 = 4;

impl Team {
    pub(crate) fn write(&self, text: &mut String, name: &str, subgroup: u32) {
        let (ty, quad, combine) = (self.ty, self.ty.quad(), format!("{}_{}", self.ty, self.combine));
        let one = ty.one();
        // A quad of a wide type is an array, which cannot be shuffled.
        let subgroup = if ty.is_wide() { 1 } else { subgroup };
        emit!(text, "fn {name}_identity() -> {one} {{\n    return {combine}_identity();\n}}\n");
        let lanes = ty.quad_of(|lane| format!("{combine}(a[{lane}], b[{lane}])"));
        emit!(text, "fn {name}_combine(a: {quad}, b: {quad}) -> {quad} {{\n    return {lanes};\n}}\n");
        let folded = format!("{combine}({combine}(quad[0], quad[1]), {combine}(quad[2], quad[3]))");
        emit!(
            text,
            "fn {name}_fold(quad: {quad}, thread: u32) -> {one} {{\n    return {name}_one({folded}, thread);\n}}\n"
        );
        self.across(text, &format!("{name}_one"), one, &combine, subgroup);
        self.across(text, &format!("{name}_quad"), &quad, &format!("{name}_combine"), subgroup);
    }

    /// A team is a range of bits of the thread index. Those that lie within a subgroup are
    /// combined by shuffles, and the rest through workgroup memory. Both keep a fixed order.
    fn across(&self, text: &mut String, name: &str, ty: &str, combine: &str, subgroup: u32) {
        let (low, high) = (self.spacing.ilog2(), (self.spacing * self.threads).ilog2());
        let shuffled = subgroup.ilog2().clamp(low, high);
        // Teams of one type share this array; the linker drops the repeats.
        let exchange = format!("exchange_{}", ty.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
        emit!(text, "var<workgroup> {exchange}: array<{ty}, THREADS>;\n");
        emit!(text, "fn {name}(value: {ty}, thread: u32) -> {ty} {{\n    var total = value;");
        for bit in low..shuffled {
            emit!(text, "    total = {combine}(total, subgroupShuffleXor(total, {}u));", 1 << bit);
        }
        for bit in (shuffled..high).step_by(BITS_PER_ROUND as usize) {
            let count = 1u32 << BITS_PER_ROUND.min(high - bit);
            let first = format!("thread & ~{}u", (count - 1) << bit);
            emit!(text, "    workgroupBarrier();\n    {exchange}[thread] = total;\n    workgroupBarrier();");
            emit!(text, "    total = {exchange}[{first}];");
            for member in 1..count {
                emit!(text, "    total = {combine}(total, {exchange}[({first}) + {}u]);", member << bit);
            }
        }
        emit!(text, "    return total;\n}}\n");
    }
}
