//! The scalar functions behind random numbers, in integers, so that a GPU can give the same bits.

/// Threefry-2x32 with 20 rounds (Salmon and others, 2011). Its first word is the high one.
pub(super) fn threefry(key: u64, counter: u64) -> u64 {
    const TURNS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let words = |pair: u64| [(pair >> 32) as u32, pair as u32];
    let ([first, second], [mut a, mut b]) = (words(key), words(counter));
    let keys = [first, second, first ^ second ^ 0x1bd1_1bda];
    (a, b) = (a.wrapping_add(first), b.wrapping_add(second));
    for block in 0..5 {
        for turn in TURNS[block % 2] {
            a = a.wrapping_add(b);
            b = b.rotate_left(turn) ^ a;
        }
        a = a.wrapping_add(keys[(block + 1) % 3]);
        b = b.wrapping_add(keys[(block + 2) % 3]).wrapping_add(block as u32 + 1);
    }
    u64::from(a) << 32 | u64::from(b)
}

/// Box and Muller's transform: the high word gives the radius, and the low one the sign and angle.
pub(super) fn normal(bits: u64) -> i64 {
    let radius = (u64::from(negative_ln((bits >> 32) as u32 | 1)) << 22).isqrt();
    let size = (radius * sine((bits as u32) << 1 | 1)) as i64;
    if (bits as i32) < 0 { -size } else { size }
}

/// `-ln(fraction / 2^32)`, in units of 2^-27: the sum of the logarithms of the steps that raise it to 1.
fn negative_ln(fraction: u32) -> u32 {
    /// `ln(1 + 2^-k)` for `k` from 1, in units of 2^-32.
    const STEP_LOGS: [u32; 16] = [
        0x67cc8fb3, 0x391fef8f, 0x1e27076e, 0xf851860, 0x7e0a6c4, 0x3f81516, 0x1fe02a7, 0xff8055, 0x7fe00b, 0x3ff801,
        0x1ffe00, 0xfff80, 0x7ffe0, 0x3fff8, 0x1fffe, 0x10000,
    ];
    const LN_2: u32 = 0x58b90c0;
    let doublings = fraction.leading_zeros();
    let step = |(rest, sum): (u32, u32), (k, log): (u32, u32)| {
        rest.checked_add(rest >> k).map_or((rest, sum), |raised| (raised, sum + log))
    };
    let (rest, sum) = (1..).zip(STEP_LOGS).fold((fraction << doublings, 0), step);
    doublings * LN_2 + (sum.wrapping_sub(rest) >> 5)
}

/// The sine of `fraction / 2^32` of a right angle, in units of 2^-31.
fn sine(fraction: u32) -> u64 {
    /// `(π / 2)^k / k!` for odd `k` from 13 down.
    const TERMS: [u64; 7] = [0x7a, 0x1e30, 0x541e1, 0x996966, 0xa335e34, 0x52aef399, 0xc90fdaa2];
    let (fraction, times) = (u64::from(fraction), |a: u64, b: u64| (a * b) >> 32);
    times(TERMS.iter().fold(0, |sum, term| term - times(sum, times(fraction, fraction))), fraction)
}

/// Where `position` goes. A Feistel network permutes a power of two of places, and is repeated until
/// it lands below `len`. It makes only even permutations, which two spare places make up for.
pub(super) fn shuffle(key: u64, position: u64, len: u64) -> u64 {
    let bits = ((len + 1).ilog2() + 1).max(6);
    let (low_bits, mut place) = (bits / 2, position);
    let hash = |turn: u64, half: u64, bits: u32| u64::from(threefry(key, turn << 32 | half) as u32 >> (32 - bits));
    loop {
        let (mut high, mut low) = (place >> low_bits, place % (1 << low_bits));
        for turn in (0..10).step_by(2) {
            high ^= hash(turn, low, bits - low_bits);
            low ^= hash(turn + 1, high, low_bits);
        }
        place = high << low_bits | low;
        if place < len {
            return place;
        }
    }
}
