//! Each vector instruction in its three encodings: SSE, AVX2 and AVX-512.

use iced_x86::Code::{self, *};

use super::{Isa, mir::Condition};

#[derive(Clone, Copy)]
pub(super) struct Opcode([Code; 3]);

impl Opcode {
    pub fn code(self, isa: Isa) -> Code {
        self.0[isa as usize]
    }
}

macro_rules! opcodes {
    ($($name:ident = $sse:ident $avx2:ident $avx512:ident;)*) => {
        $(pub(super) const $name: Opcode = Opcode([$sse, $avx2, $avx512]);)*
    };
}

// On whole registers.
opcodes! {
    MOVE = Movaps_xmm_xmmm128 VEX_Vmovaps_ymm_ymmm256 EVEX_Vmovaps_zmm_k1z_zmmm512;
    LOAD = Movups_xmm_xmmm128 VEX_Vmovups_ymm_ymmm256 EVEX_Vmovups_zmm_k1z_zmmm512;
    STORE = Movups_xmmm128_xmm VEX_Vmovups_ymmm256_ymm EVEX_Vmovups_zmmm512_k1z_zmm;
    BROADCAST = INVALID VEX_Vpbroadcastd_ymm_xmmm32 EVEX_Vpbroadcastd_zmm_k1z_xmmm32;
    WIDEN_BYTES = Pmovzxbd_xmm_xmmm32 VEX_Vpmovzxbd_ymm_xmmm64 EVEX_Vpmovzxbd_zmm_k1z_xmmm128;
    WIDEN_HALVES = Pmovzxwd_xmm_xmmm64 VEX_Vpmovzxwd_ymm_xmmm128 EVEX_Vpmovzxwd_zmm_k1z_ymmm256;
    INSERT_128 = INVALID VEX_Vinsertf128_ymm_ymm_xmmm128_imm8 EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8;
    EXTRACT_128 = INVALID VEX_Vextractf128_xmmm128_ymm_imm8 EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8;
    SIGNS = Movmskps_r32_xmm VEX_Vmovmskps_r32_ymm VEX_Kmovw_r32_kr;

    PADDD = Paddd_xmm_xmmm128 VEX_Vpaddd_ymm_ymm_ymmm256 EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    PSUBD = Psubd_xmm_xmmm128 VEX_Vpsubd_ymm_ymm_ymmm256 EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32;
    PMULLD = Pmulld_xmm_xmmm128 VEX_Vpmulld_ymm_ymm_ymmm256 EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32;
    PMULUDQ = Pmuludq_xmm_xmmm128 VEX_Vpmuludq_ymm_ymm_ymmm256 EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    PMULLW = Pmullw_xmm_xmmm128 VEX_Vpmullw_ymm_ymm_ymmm256 EVEX_Vpmullw_zmm_k1z_zmm_zmmm512;
    PMULHUW = Pmulhuw_xmm_xmmm128 VEX_Vpmulhuw_ymm_ymm_ymmm256 EVEX_Vpmulhuw_zmm_k1z_zmm_zmmm512;
    PMADDWD = Pmaddwd_xmm_xmmm128 VEX_Vpmaddwd_ymm_ymm_ymmm256 EVEX_Vpmaddwd_zmm_k1z_zmm_zmmm512;
    PAND = Pand_xmm_xmmm128 VEX_Vpand_ymm_ymm_ymmm256 EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    PANDN = Pandn_xmm_xmmm128 VEX_Vpandn_ymm_ymm_ymmm256 EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32;
    POR = Por_xmm_xmmm128 VEX_Vpor_ymm_ymm_ymmm256 EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    PXOR = Pxor_xmm_xmmm128 VEX_Vpxor_ymm_ymm_ymmm256 EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;
    PMINSD = Pminsd_xmm_xmmm128 VEX_Vpminsd_ymm_ymm_ymmm256 EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32;
    PMAXSD = Pmaxsd_xmm_xmmm128 VEX_Vpmaxsd_ymm_ymm_ymmm256 EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32;
    PMINUD = Pminud_xmm_xmmm128 VEX_Vpminud_ymm_ymm_ymmm256 EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32;
    PMAXUD = Pmaxud_xmm_xmmm128 VEX_Vpmaxud_ymm_ymm_ymmm256 EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32;
    PSLLD = Pslld_xmm_imm8 VEX_Vpslld_ymm_ymm_imm8 EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8;
    PSRLD = Psrld_xmm_imm8 VEX_Vpsrld_ymm_ymm_imm8 EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8;
    PSRAD = Psrad_xmm_imm8 VEX_Vpsrad_ymm_ymm_imm8 EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8;
    PSLLQ = Psllq_xmm_imm8 VEX_Vpsllq_ymm_ymm_imm8 EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8;
    PSRLQ = Psrlq_xmm_imm8 VEX_Vpsrlq_ymm_ymm_imm8 EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
    PSLLVD = INVALID VEX_Vpsllvd_ymm_ymm_ymmm256 EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32;
    PSRLVD = INVALID VEX_Vpsrlvd_ymm_ymm_ymmm256 EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32;
    PSRAVD = INVALID VEX_Vpsravd_ymm_ymm_ymmm256 EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32;
    PCMPEQD = Pcmpeqd_xmm_xmmm128 VEX_Vpcmpeqd_ymm_ymm_ymmm256 INVALID;
    PCMPGTD = Pcmpgtd_xmm_xmmm128 VEX_Vpcmpgtd_ymm_ymm_ymmm256 INVALID;
    PCMPD = INVALID INVALID EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8;
    PCMPUD = INVALID INVALID EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8;
    KAND = INVALID INVALID VEX_Kandw_kr_kr_kr;
    KANDN = INVALID INVALID VEX_Kandnw_kr_kr_kr;
    KOR = INVALID INVALID VEX_Korw_kr_kr_kr;
    KXOR = INVALID INVALID VEX_Kxorw_kr_kr_kr;
    KNOT = INVALID INVALID VEX_Knotw_kr_kr;

    ADDPS = Addps_xmm_xmmm128 VEX_Vaddps_ymm_ymm_ymmm256 EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er;
    SUBPS = Subps_xmm_xmmm128 VEX_Vsubps_ymm_ymm_ymmm256 EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er;
    MULPS = Mulps_xmm_xmmm128 VEX_Vmulps_ymm_ymm_ymmm256 EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er;
    DIVPS = Divps_xmm_xmmm128 VEX_Vdivps_ymm_ymm_ymmm256 EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er;
    MINPS = Minps_xmm_xmmm128 VEX_Vminps_ymm_ymm_ymmm256 EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae;
    MAXPS = Maxps_xmm_xmmm128 VEX_Vmaxps_ymm_ymm_ymmm256 EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae;
    SQRTPS = Sqrtps_xmm_xmmm128 VEX_Vsqrtps_ymm_ymmm256 EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er;
    ROUNDPS = Roundps_xmm_xmmm128_imm8 VEX_Vroundps_ymm_ymmm256_imm8 EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae;
    CMPPS = Cmpps_xmm_xmmm128_imm8 VEX_Vcmpps_ymm_ymm_ymmm256_imm8 EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
    FMADD132 = VEX_Vfmadd132ps_xmm_xmm_xmmm128 VEX_Vfmadd132ps_ymm_ymm_ymmm256 EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er;
    FMADD213 = VEX_Vfmadd213ps_xmm_xmm_xmmm128 VEX_Vfmadd213ps_ymm_ymm_ymmm256 EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er;
    FMADD231 = VEX_Vfmadd231ps_xmm_xmm_xmmm128 VEX_Vfmadd231ps_ymm_ymm_ymmm256 EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er;
    FMSUB132 = VEX_Vfmsub132ps_xmm_xmm_xmmm128 VEX_Vfmsub132ps_ymm_ymm_ymmm256 EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er;
    FMSUB213 = VEX_Vfmsub213ps_xmm_xmm_xmmm128 VEX_Vfmsub213ps_ymm_ymm_ymmm256 EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er;
    FMSUB231 = VEX_Vfmsub231ps_xmm_xmm_xmmm128 VEX_Vfmsub231ps_ymm_ymm_ymmm256 EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er;
    FNMADD132 = VEX_Vfnmadd132ps_xmm_xmm_xmmm128 VEX_Vfnmadd132ps_ymm_ymm_ymmm256 EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er;
    FNMADD213 = VEX_Vfnmadd213ps_xmm_xmm_xmmm128 VEX_Vfnmadd213ps_ymm_ymm_ymmm256 EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er;
    FNMADD231 = VEX_Vfnmadd231ps_xmm_xmm_xmmm128 VEX_Vfnmadd231ps_ymm_ymm_ymmm256 EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er;

    CVTDQ2PS = Cvtdq2ps_xmm_xmmm128 VEX_Vcvtdq2ps_ymm_ymmm256 EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er;
    CVTUDQ2PS = INVALID INVALID EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er;
    CVTPS2DQ = Cvtps2dq_xmm_xmmm128 VEX_Vcvtps2dq_ymm_ymmm256 EVEX_Vcvtps2dq_zmm_k1z_zmmm512b32_er;
    CVTTPS2DQ = Cvttps2dq_xmm_xmmm128 VEX_Vcvttps2dq_ymm_ymmm256 EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae;
    CVTPS2PH = INVALID VEX_Vcvtps2ph_xmmm128_ymm_imm8 EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae;
    CVTPH2PS = INVALID VEX_Vcvtph2ps_ymm_xmmm128 EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae;
    PMOVDW = INVALID INVALID EVEX_Vpmovdw_ymmm256_k1z_zmm;
    PSHUFB = INVALID VEX_Vpshufb_ymm_ymm_ymmm256 INVALID;
    PERMQ = INVALID VEX_Vpermq_ymm_ymmm256_imm8 INVALID;

    PSHUFD = Pshufd_xmm_xmmm128_imm8 VEX_Vpshufd_ymm_ymmm256_imm8 EVEX_Vpshufd_zmm_k1z_zmmm512b32_imm8;
    SHUFPS = Shufps_xmm_xmmm128_imm8 VEX_Vshufps_ymm_ymm_ymmm256_imm8 EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8;
    UNPCKLPS = Unpcklps_xmm_xmmm128 VEX_Vunpcklps_ymm_ymm_ymmm256 EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32;
    UNPCKHPS = Unpckhps_xmm_xmmm128 VEX_Vunpckhps_ymm_ymm_ymmm256 EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32;
}

// On the low 128 bits.
opcodes! {
    LOAD_128 = Movups_xmm_xmmm128 VEX_Vmovups_xmm_xmmm128 EVEX_Vmovups_xmm_k1z_xmmm128;
    STORE_128 = Movups_xmmm128_xmm VEX_Vmovups_xmmm128_xmm EVEX_Vmovups_xmmm128_k1z_xmm;
    XOR_128 = Pxor_xmm_xmmm128 VEX_Vpxor_xmm_xmm_xmmm128 EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32;
    LOAD_32 = Movd_xmm_rm32 VEX_Vmovd_xmm_rm32 EVEX_Vmovd_xmm_rm32;
    STORE_32 = Movd_rm32_xmm VEX_Vmovd_rm32_xmm EVEX_Vmovd_rm32_xmm;
    LOAD_LOW_64 = Movq_xmm_xmmm64 VEX_Vmovq_xmm_xmmm64 EVEX_Vmovq_xmm_xmmm64;
    LOAD_HIGH_64 = Movhps_xmm_m64 VEX_Vmovhps_xmm_xmm_m64 EVEX_Vmovhps_xmm_xmm_m64;
    STORE_LOW_64 = Movlps_m64_xmm VEX_Vmovlps_m64_xmm EVEX_Vmovlps_m64_xmm;
    STORE_HIGH_64 = Movhps_m64_xmm VEX_Vmovhps_m64_xmm EVEX_Vmovhps_m64_xmm;
    INSERT_8 = Pinsrb_xmm_r32m8_imm8 VEX_Vpinsrb_xmm_xmm_r32m8_imm8 EVEX_Vpinsrb_xmm_xmm_r32m8_imm8;
    INSERT_16 = Pinsrw_xmm_r32m16_imm8 VEX_Vpinsrw_xmm_xmm_r32m16_imm8 EVEX_Vpinsrw_xmm_xmm_r32m16_imm8;
    INSERT_32 = Pinsrd_xmm_rm32_imm8 VEX_Vpinsrd_xmm_xmm_rm32_imm8 EVEX_Vpinsrd_xmm_xmm_rm32_imm8;
    EXTRACT_8 = Pextrb_r32m8_xmm_imm8 VEX_Vpextrb_r32m8_xmm_imm8 EVEX_Vpextrb_r32m8_xmm_imm8;
    EXTRACT_16 = Pextrw_r32m16_xmm_imm8 VEX_Vpextrw_r32m16_xmm_imm8 EVEX_Vpextrw_r32m16_xmm_imm8;
    EXTRACT_32 = Pextrd_rm32_xmm_imm8 VEX_Vpextrd_rm32_xmm_imm8 EVEX_Vpextrd_rm32_xmm_imm8;
}

// Doubles, for SSE without FMA.
opcodes! {
    CVTPS2PD = Cvtps2pd_xmm_xmmm64 INVALID INVALID;
    CVTPD2PS = Cvtpd2ps_xmm_xmmm128 INVALID INVALID;
    ADDPD = Addpd_xmm_xmmm128 INVALID INVALID;
    SUBPD = Subpd_xmm_xmmm128 INVALID INVALID;
    MULPD = Mulpd_xmm_xmmm128 INVALID INVALID;
    CMPPD = Cmppd_xmm_xmmm128_imm8 INVALID INVALID;
    PADDQ = Paddq_xmm_xmmm128 INVALID INVALID;
}

impl Condition {
    /// The jump, the `set` and the 64-bit `cmov` on this condition.
    pub fn codes(self) -> (Code, Code, Code) {
        match self {
            Self::Equal => (Je_rel32_64, Sete_rm8, Cmove_r64_rm64),
            Self::NotEqual => (Jne_rel32_64, Setne_rm8, Cmovne_r64_rm64),
            Self::Less => (Jl_rel32_64, Setl_rm8, Cmovl_r64_rm64),
            Self::GreaterEqual => (Jge_rel32_64, Setge_rm8, Cmovge_r64_rm64),
            Self::LessEqual => (Jle_rel32_64, Setle_rm8, Cmovle_r64_rm64),
            Self::Greater => (Jg_rel32_64, Setg_rm8, Cmovg_r64_rm64),
            Self::Below => (Jb_rel32_64, Setb_rm8, Cmovb_r64_rm64),
            Self::AboveEqual => (Jae_rel32_64, Setae_rm8, Cmovae_r64_rm64),
            Self::BelowEqual => (Jbe_rel32_64, Setbe_rm8, Cmovbe_r64_rm64),
            Self::Above => (Ja_rel32_64, Seta_rm8, Cmova_r64_rm64),
        }
    }
}
