// The constants of the float64 math functions. Written by scripts/f64_tables.py: do not edit.

const REAL_LOG2_E = Real(0u, 0, vec2u(0x5c17f0bcu, 0xb8aa3b29u));
const REAL_LN_2 = Real(0u, -1, vec2u(0xd1cf79acu, 0xb17217f7u));
const REAL_LOG10_2 = Real(0u, -2, vec2u(0xfbcff799u, 0x9a209a84u));
const REAL_QUARTER_PI = Real(0u, -1, vec2u(0x2168c235u, 0xc90fdaa2u));

const POLYNOMIAL_TERMS = 12u;

// Coefficients in units of 2^-63, highest power first.
alias Polynomial = array<vec2u, POLYNOMIAL_TERMS>;

// (2^x - 1) / x, for x from -0.5 to 0.5, to 2^-62.
const EXP2_POLYNOMIAL = Polynomial(
    vec2u(0x0e25ad87u, 0x00000000u), vec2u(0xf4f61057u, 0x00000000u), vec2u(0x26781dd3u, 0x0000000fu),
    vec2u(0x9275e857u, 0x000000dau), vec2u(0x0112300du, 0x00000b16u), vec2u(0xff1b69cbu, 0x00007ff2u),
    vec2u(0x4be1ab17u, 0x00050c24u), vec2u(0xcf147f36u, 0x002bb0ffu), vec2u(0xfba4e7a9u, 0x013b2ab6u),
    vec2u(0xc1283195u, 0x071ac235u), vec2u(0x82c58ea8u, 0x1ebfbdffu), vec2u(0xe8e7bcd4u, 0x58b90bfbu),
);

// atanh(t) / (t ln 2) with x = t^2, for x from 0.0 to 0.0295, to 2^-64.
const LOG2_POLYNOMIAL = Polynomial(
    vec2u(0x5fdd21ccu, 0x0977536bu), vec2u(0x3b87a11cu, 0x08adc657u), vec2u(0x5d0bc846u, 0x09b971cau),
    vec2u(0xa895c908u, 0x0adccca1u), vec2u(0xb54d8dc1u, 0x0c4f9db9u), vec2u(0xd535f5c4u, 0x0e347ab3u),
    vec2u(0x9539db27u, 0x10c9a849u), vec2u(0x7c010a26u, 0x1484b13du), vec2u(0x7adeda85u, 0x1a61762au),
    vec2u(0xdf37fcf2u, 0x24eed8a1u), vec2u(0x7407fae9u, 0x3d8e13b8u), vec2u(0x5c17f0bcu, 0xb8aa3b29u),
);

// sin(t pi / 2) / t with x = -t^2, for x from -1.0 to 0.0, to 2^-63.
const SINE_POLYNOMIAL = Polynomial(
    vec2u(0x0000000bu, 0x00000000u), vec2u(0x00000943u, 0x00000000u), vec2u(0x00062900u, 0x00000000u),
    vec2u(0x0355d864u, 0x00000000u), vec2u(0x6fadb9f1u, 0x00000001u), vec2u(0x3d0d3406u, 0x0000007au),
    vec2u(0x74fde887u, 0x00001e30u), vec2u(0xd21fb9e0u, 0x000541e0u), vec2u(0x7315ec2eu, 0x00996966u),
    vec2u(0xbad570e9u, 0x0a335e33u), vec2u(0x96f94afbu, 0x52aef398u), vec2u(0x2168c235u, 0xc90fdaa2u),
);

// atan(t) / (t pi / 4) with x = -t^2, for x from -0.172 to 0.0, to 2^-59.
const ARCTANGENT_POLYNOMIAL = Polynomial(
    vec2u(0xce448d8du, 0x02e64e55u), vec2u(0xe31009fbu, 0x062f8109u), vec2u(0x5fc8bfcbu, 0x08348f23u),
    vec2u(0x58b1af5fu, 0x0987600au), vec2u(0x18ce7d8eu, 0x0adbe17du), vec2u(0xc53c97c1u, 0x0c893ccbu),
    vec2u(0xb3d753b9u, 0x0ed0dc16u), vec2u(0x1f5fbfd2u, 0x121bb93bu), vec2u(0xb96036afu, 0x17483758u),
    vec2u(0x75a3ed03u, 0x20984d7cu), vec2u(0x6f6ba630u, 0x36532bcfu), vec2u(0x4e44151bu, 0xa2f9836eu),
);

// erf(t) / t with x = -t^2, for x from -1.0 to 0.0, to 2^-57.
const ERF_POLYNOMIAL = Polynomial(
    vec2u(0xacbabf58u, 0x00000001u), vec2u(0x777c5183u, 0x0000001du), vec2u(0x14fc0842u, 0x0000015cu),
    vec2u(0x114a841eu, 0x00000dccu), vec2u(0xa3047d06u, 0x00007d32u), vec2u(0x7dc363e1u, 0x0003f345u),
    vec2u(0x06ca928fu, 0x001c02dbu), vec2u(0x7d37a5edu, 0x00ab2de6u), vec2u(0x2409a2deu, 0x037059c6u),
    vec2u(0x0207df6cu, 0x0e71790du), vec2u(0x06f3823eu, 0x3024e8d6u), vec2u(0x14db684bu, 0x906eba82u),
);

// erfc(t) exp(t^2) with x = (1 - t) / (3 + t), weighted by exp(-t^2), for x from -0.556 to 0.0, to 2^-56.
const ERFC_POLYNOMIAL = Polynomial(
    vec2u(0x1e57e05du, 0xffd43b47u), vec2u(0xe293791cu, 0x00237afcu), vec2u(0x5cf5116du, 0x01202ec1u),
    vec2u(0xea5a7cebu, 0xffbc5f2eu), vec2u(0xa950d386u, 0xfa8b68c2u), vec2u(0x68ec4de9u, 0xfd230238u),
    vec2u(0x29f97977u, 0x1caa4bb6u), vec2u(0xee3cb986u, 0x5ca94d55u), vec2u(0xe8f44475u, 0x9c9b2092u),
    vec2u(0x76933218u, 0xb044b643u), vec2u(0xbe04e3f6u, 0x8be271f8u), vec2u(0xf2ad64b4u, 0x36bb0f01u),
);

// The bits of 1 / 2 pi, after 128 zeros.
const TURNS_PER_RADIAN = array(
    vec2u(0x00000000u, 0x00000000u), vec2u(0x00000000u, 0x00000000u), vec2u(0x9391054au, 0x28be60dbu),
    vec2u(0x7d4d3770u, 0x7f09d5f4u), vec2u(0x4f10e410u, 0x36d8a566u), vec2u(0xf7aef158u, 0x7f9458eau),
    vec2u(0x909374b8u, 0x6dc91b8eu), vec2u(0x82746487u, 0x01924bbau), vec2u(0x2c4a69cfu, 0x3f877ac7u),
    vec2u(0x4baed121u, 0xba208d7du), vec2u(0xad17df90u, 0x3a671c09u), vec2u(0x60d4ce7du, 0x4e64758eu),
    vec2u(0xef7e4a0eu, 0x272117e2u), vec2u(0xf7816603u, 0xc7fe25ffu), vec2u(0xd6829b47u, 0xfbcbc462u),
    vec2u(0xc9f2c26du, 0xdb4d9fb3u), vec2u(0xa797fa8bu, 0xd3d18fd9u), vec2u(0xfaf97c5eu, 0x5d49eeb1u),
    vec2u(0xe294a4bau, 0xcf41ce7du), vec2u(0x47e35742u, 0x9afed7ecu), vec2u(0xbf1edaeau, 0x1580cc11u),
);
