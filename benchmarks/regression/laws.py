"""Textbook laws with measured constants, held out: skevo is never tuned on these."""

from .equations import law

_CHEMISTRY = [
    law("arrhenius", "4.3e7*exp(-6240/T)", T=(290, 420)),
    law("antoine", "10**(8.071 - 1730.6/(233.43 + T))", T=(1, 100)),
    law(
        "nernst",
        "0.771 - 8.617e-5*T*log(red/ox)",
        T=(275, 345),
        red=(1e-3, 1, "log"),
        ox=(1e-3, 1, "log"),
    ),
    law("van_der_waals", "0.08314*T/(V - 0.0427) - 3.64/V**2", T=(310, 500), V=(0.15, 2)),
    law(
        "debye_huckel",
        "-0.509*z**2*sqrt(I)/(1 + 1.31*sqrt(I))",
        z=(1, 3, "int"),
        I=(1e-3, 0.1, "log"),
    ),
    law("freundlich", "2.37*m*c**0.41", m=(0.5, 10), c=(0.1, 100, "log")),
    law("competitive_langmuir", "3.4*a/(1 + 3.4*a + 0.82*b)", a=(0.05, 3), b=(0.05, 5)),
    law("second_order_decay", "c/(1 + 0.073*c*t)", c=(0.1, 2), t=(0, 120)),
    law("morse", "4.62*(1 - exp(-1.87*(r - 1.275)))**2", r=(0.9, 3.5)),
    law("van_deemter", "1.7*d + 2.9/u + 0.047*d**2*u", d=(1.5, 10), u=(0.2, 8)),
]

_BIOLOGY = [
    law("competitive_inhibition", "12.6*S/(0.87*(1 + I/2.3) + S)", S=(0.1, 10), I=(0, 12)),
    law("hill", "p**2.7/(26.4**2.7 + p**2.7)", p=(2, 110)),
    law("du_bois", "0.007184*W**0.425*H**0.725", W=(35, 130), H=(140, 205)),
    law("gompertz", "840*exp(-4.6*exp(-0.117*t))", t=(0, 45)),
    law("von_bertalanffy", "L*(1 - exp(-0.23*(t + 0.61)))", L=(40, 120), t=(0.5, 18)),
    law("ricker", "3.8*S*exp(-0.0021*S)", S=(20, 1800)),
    law("oral_dose", "0.034*D*(exp(-0.16*t) - exp(-1.3*t))", D=(50, 500), t=(0.1, 18)),
    law(
        "cockcroft_gault",
        "(140 - age)*W/(72*creatinine)",
        age=(20, 90),
        W=(45, 120),
        creatinine=(0.6, 4),
    ),
    law(
        "goldman",
        "26.7*log((K + 0.04*Na)/(inside + 0.48))",
        K=(2, 20),
        Na=(100, 160),
        inside=(100, 160),
    ),
    law("q10_respiration", "0.38*M*2.3**((T - 20)/10)", M=(1, 40), T=(2, 36)),
]

_ENGINEERING = [
    law("schiller_naumann", "24*(1 + 0.15*Re**0.687)/Re", Re=(0.5, 800, "log")),
    law(
        "dittus_boelter",
        "0.023*Re**0.8*Pr**0.4*k/D",
        Re=(1e4, 2e5, "log"),
        Pr=(0.7, 100, "log"),
        k=(0.1, 0.7),
        D=(0.01, 0.1),
    ),
    law(
        "manning",
        "b*h*(b*h/(b + 2*h))**(2/3)*sqrt(S)/0.013",
        b=(1, 8),
        h=(0.2, 3),
        S=(2e-4, 0.01, "log"),
    ),
    law("sutherland", "1.458e-6*T**1.5/(T + 110.4)", T=(180, 1500)),
    law("hall_petch", "70.6 + 0.74/sqrt(d)", d=(2e-6, 2e-4, "log")),
    law("shockley", "2.5e-9*(exp(6630*V/T) - 1)", V=(0.02, 0.35), T=(270, 370)),
    law(
        "ergun",
        "0.15*u*(1 - e)**2/(d**2*e**3) + 1747*u**2*(1 - e)/(d*e**3)",
        u=(0.002, 0.05),
        e=(0.33, 0.55),
        d=(0.001, 0.008),
    ),
    law("low_pass_gain", "1/sqrt(1 + (2*pi*f*R*4.7e-8)**2)", f=(50, 2e4, "log"), R=(1e3, 2e4)),
    law(
        "radiating_surface",
        "A*(4.6e-8*(T**4 - Ta**4) + 7.9*(T - Ta))",
        A=(0.2, 4),
        T=(330, 800),
        Ta=(265, 310),
    ),
    law("francis_weir", "1.84*(L - 0.2*H)*H**1.5", L=(1, 5), H=(0.05, 0.6)),
]

_ECONOMICS = [
    law("cobb_douglas", "1.13*K**0.31*L**0.66", K=(50, 900), L=(20, 400)),
    law("ces_production", "1.4*(0.37*K**-0.6 + 0.63*L**-0.6)**(-1/0.6)", K=(5, 200), L=(5, 200)),
    law("annuity_payment", "P*r/(1 - (1 + r)**-n)", P=(5e4, 6e5), r=(0.01, 0.12), n=(5, 30, "int")),
    law("order_quantity", "sqrt(2*D*S/(0.22*c))", D=(500, 5e4, "log"), S=(20, 300), c=(2, 90)),
    law("gordon_growth", "D*(1 + g)/(r + 0.043 - g)", D=(0.5, 6), g=(0, 0.04), r=(0.02, 0.07)),
    law("logit_share", "1/(1 + exp(0.38*p - 0.74*q - 1.2))", p=(2, 20), q=(1, 6)),
    law("mincer", "exp(1.42 + 0.087*s + 0.041*x - 0.00068*x**2)", s=(8, 20), x=(0, 45)),
    law("phillips", "expected - 0.9 + 9.638*u**-1.394", expected=(0, 6), u=(1, 11)),
    law(
        "gravity_of_trade",
        "0.0046*A*B/d**1.08",
        A=(50, 5e3, "log"),
        B=(50, 5e3, "log"),
        d=(300, 1.5e4, "log"),
    ),
    law("solow_steady_state", "(s/(n + 0.068))**1.49", s=(0.1, 0.4), n=(0, 0.035)),
]

LAWS = _CHEMISTRY + _BIOLOGY + _ENGINEERING + _ECONOMICS
