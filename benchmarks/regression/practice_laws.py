"""Textbook laws with measured constants, which skevo may be tuned on."""

from .equations import law

_CHEMISTRY = [
    law("eyring", "2.084e10*T*exp(-8930/T)", T=(280, 400)),
    law("vogel_viscosity", "0.02939*exp(507.88/(T - 149.3))", T=(273, 373)),
    law(
        "henderson_hasselbalch",
        "4.76 + 0.4343*log(base/acid)",
        base=(0.005, 0.5, "log"),
        acid=(0.005, 0.5, "log"),
    ),
    law("kohlrausch", "126.4 - 89.1*sqrt(c)", c=(1e-4, 0.05, "log")),
    law("bet_isotherm", "2.9*47*x/((1 - x)*(1 + 46*x))", x=(0.02, 0.7)),
    law("lennard_jones", "3.98*((3.405/r)**12 - (3.405/r)**6)", r=(3.2, 7)),
    law("avrami", "1 - exp(-0.0034*t**2.4)", t=(1, 25)),
    law(
        "randles_sevcik",
        "2.69e5*n**1.5*A*c*sqrt(D*v)",
        n=(1, 3, "int"),
        A=(0.01, 0.2),
        c=(1e-7, 5e-6, "log"),
        D=(2e-6, 2e-5),
        v=(0.01, 1, "log"),
    ),
    law("weak_acid", "(sqrt(K**2 + 4*K*c) - K)/2", K=(1e-4, 1e-2, "log"), c=(1e-3, 0.2, "log")),
    law("butler_volmer", "j*(exp(16.3*eta) - exp(-22.6*eta))", j=(0.1, 5), eta=(-0.15, 0.15)),
]

_BIOLOGY = [
    law("kleiber", "3.39*M**0.756", M=(0.02, 4000, "log")),
    law("haldane", "0.53*S/(1.9 + S + S**2/37)", S=(0.2, 120, "log")),
    law("logistic_growth", "665/(1 + (665/N - 1)*exp(-0.54*t))", N=(5, 60), t=(0, 16)),
    law("beddington_deangelis", "0.62*N*P/(1 + 0.087*N + 0.31*P)", N=(1, 90), P=(1, 15)),
    law("cell_survival", "exp(-n*(0.21*d + 0.033*d**2))", n=(1, 5, "int"), d=(0.3, 4)),
    law(
        "two_compartments",
        "D*(0.071*exp(-1.9*t) + 0.023*exp(-0.14*t))/W",
        D=(100, 900),
        t=(0.05, 12),
        W=(45, 110),
    ),
    law("muscle_force", "0.87*(F + 14.4)/(v + 0.87) - 14.4", F=(40, 90), v=(0, 2.2)),
    law("light_saturation", "P*tanh(0.043*I/P) - 0.6", P=(4, 20), I=(5, 1200)),
    law("gompertz_makeham", "0.0007 + 3.1e-5*exp(0.094*age)", age=(20, 90)),
    law("tree_biomass", "0.0673*(rho*D**2*H)**0.976", rho=(0.3, 0.9), D=(5, 120), H=(5, 50)),
]

_ENGINEERING = [
    law("ranz_marshall", "2 + 0.6*sqrt(Re)*Pr**(1/3)", Re=(1, 800, "log"), Pr=(0.7, 50, "log")),
    law(
        "hazen_williams",
        "10.67*L*Q**1.852/(C**1.852*d**4.87)",
        L=(50, 2000),
        Q=(0.01, 0.2),
        C=(90, 150),
        d=(0.15, 0.5),
    ),
    law(
        "swamee_jain",
        "1.325/log(e/3.7 + 5.74/Re**0.9)**2",
        e=(1e-5, 0.02, "log"),
        Re=(5e3, 1e7, "log"),
    ),
    law("ramberg_osgood", "s/71700 + 0.002*(s/y)**9.4", s=(20, 420), y=(340, 480)),
    law("log_mean_exchanger", "847*A*(a - b)/log(a/b)", A=(1, 30), a=(35, 90), b=(5, 30)),
    law("barometric", "101325*(1 - 0.0065*h/T)**5.256", h=(0, 11000), T=(265, 310)),
    law("drag_polar", "0.0147*S*v**2 + 0.073*W**2/(S*v**2)", S=(12, 30), v=(30, 90), W=(7e3, 2e4)),
    law("damped_vibration", "A*exp(-0.34*t)*cos(4.7*t)", A=(0.5, 5), t=(0, 6)),
    law(
        "wind_chill", "13.12 + 0.6215*T - 11.37*v**0.16 + 0.3965*T*v**0.16", T=(-40, 10), v=(5, 80)
    ),
    law("sabine", "0.161*V/(a*S + 0.0096*V)", V=(200, 8000), a=(0.05, 0.5), S=(200, 2500)),
]

_ECONOMICS = [
    law("taylor_rule", "0.94 + 1.53*inflation + 0.47*gap", inflation=(-1, 9), gap=(-6, 4)),
    law("learning_curve", "c*n**-0.322 + 14.5", c=(80, 400), n=(1, 2000, "log")),
    law("money_demand", "0.27*Y*exp(-4.9*i)", Y=(200, 3000), i=(0, 0.5)),
    law("bass_adoption", "m*(1 - exp(-0.41*t))/(1 + 12.7*exp(-0.41*t))", m=(10, 200), t=(0.2, 18)),
    law(
        "portfolio_risk",
        "sqrt(w**2*a**2 + (1 - w)**2*b**2 + 0.62*w*(1 - w)*a*b)",
        w=(0, 1),
        a=(0.1, 0.4),
        b=(0.03, 0.2),
    ),
    law(
        "open_economy_multiplier",
        "G/(1 - 0.83*(1 - t) + m)",
        G=(10, 300),
        t=(0.1, 0.45),
        m=(0.05, 0.4),
    ),
    law("road_congestion", "t*(1 + 0.15*(v/c)**4)", t=(3, 40), v=(200, 2600), c=(1400, 2400)),
    law("stone_geary_demand", "3.2 + 0.28*(Y - 3.2*p - 5.7*q)/p", Y=(100, 600), p=(1, 9), q=(1, 9)),
    law("compound_growth", "P*(1.0125 + r)**t", P=(1e3, 5e4), r=(0, 0.1), t=(1, 30)),
    law(
        "nelson_siegel",
        "level + slope*(1 - exp(-0.73*t))/(0.73*t)",
        level=(2, 7),
        slope=(-4, 2),
        t=(0.25, 15),
    ),
]

PRACTICE_LAWS = _CHEMISTRY + _BIOLOGY + _ENGINEERING + _ECONOMICS
