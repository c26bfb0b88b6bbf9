"""Words that say the same, so that a label is known in a synonym or in another language.

An entry lists names, and after a bar the words that only may mean it. Its first name stands for it. Words are in lower
case with no accents, `*` is any ending and `_` a space. The languages are English, German, French, Spanish, Portuguese,
Italian, Chinese and Japanese.
"""

import re

_EXTREME = "*est am_*sten plus mas piu mais 最 rang* span* between entre zwischen"
_QUARTER = "quartil* cuartil* percentil* iqr interquart* half middle 四分位"
_STATISTICS = f"""
mean means avg averag* *durchschnitt* schnitt mittelwert* moyen* promedi* 平均 均值 | typical* media
    medio mittel mittler* per 均
median* mediane 50th p50 中央値 中位 | typical* half middle mittler* tipic*
std sd stdev stddev standard_deviation* standardabweichung ecart_type desviacion* desvio* 標準偏差 标准差 |
    ± \u03c3 sigma spread var*
min minim* 最小 最低 | {_EXTREME} least from low little few von de
max maxim* 最大 最高 | {_EXTREME} most to bis a high much peak* reach* top worst
p25 25th lower_quartile first_quartile bottom_quartile | {_QUARTER} q1 quarter
p75 75th upper_quartile third_quartile top_quartile | {_QUARTER} q3 quarter*
stderr se sem bse std_err* standard_error* standardfehler erreur_type error_estandar 标准误 標準誤差 | ±
ci *interval* 区间 区間 | between from to plausib* bound* rang* likely ki ic
tstat t_stat* t_value* z_stat* z_value* z_score* | t z statisti*
pvalue p pval p_val* p_wert p值 p値 | signifi*
recall* sensitivit* sensibili* rappel trefferquote exhaustividad 召回 再現 | catch* caught pick* captur*
    find* detect* spot* identif* erkenn*
precision prazision precisao precisione 精确 適合 | right correct* flag* alert* alarm*
accuracy acc accurate exactitud* genauigkeit acuracia 准确 正解 | right correct* precisi*
r2 rsquared r_squared bestimmtheitsmass 決定係数 决定系数 | explain* varia* erklar* expli* 解释 説明
corr correl* korrel* rvalue pearson* spearman* 相関 相关 | r rho \u03c1 link* relat* associat* tied
mae mean_absolute_error | off error*
rmse root_mean_square*_error | off error*
"""
_PLAIN = """
count counts n len size nobs anzahl | number
sum total* gesamt* insgesamt somme suma 合計 合计 总 | overall together combined altogether add* both all
    across zusammen ensemble juntos 共 合わせ
all overall | total* *wide insgesamt 全体 整体
coef coefs coefficient* koeffizient* coeficiente* slope estimate 係数 系数 | \u03b2 beta each per add*
    extra effect
proportion share pct percent* anteil 割合 占比 | of out_of account* make*_up carr* 占
rate rates taux tasa* taxa* quote 率
value values statistic
"""
_THINGS = """
non without ohne sans senza 非 | no not never stay* retain* remain* loyal healthy other* rest t un*
    nicht kein* pas sin sem 不 未 无 没 ない なし
north northern nord* norte 北区 北部 北方
south southern sud suden sur sul 南区 南部 南方
east eastern ost osten leste 东区 东部 東部 | est este
west western westen ouest oeste ovest 西区 西部
female females woman women frau* weiblich* femme* mujer* mulher* donne 女 | girl*
male males man men manner* mannlich* homme* hombre* homens uomini 男 | boy*
morning* morgen* vormittag* matin* manana* manha mattin* 早上 上午 午前 朝
afternoon* nachmittag* apres_midi 下午 午後 | tarde*
evening* abend* soir* 晚上 傍晚 夕方 | tarde* sera
night nights overnight nacht* nuit* noche* noite notte 夜
weekend* wochenend* week_end* fin*_de_semana 周末 週末 | saturday* sunday*
weekday* werktag* wochentag* 工作日 平日 | working semaine laborable*
spring fruhling fruhjahr printemps primavera 春
summer sommer verano verao 夏 | ete
autumn herbst automne otono outono autunno 秋 | fall
winter hiver invierno inverno 冬
monday* montag* lundi* lunes 周一 月曜 | mon
tuesday* tue dienstag* mardi* martes 周二 火曜
wednesday* wed mittwoch* mercredi* miercoles 周三 水曜
thursday* thu donnerstag* jeudi* jueves 周四 木曜
friday* fri freitag* vendredi* viernes 周五 金曜
saturday* samstag* samedi* sabado* 周六 土曜 | sat
sunday* sonntag* dimanche* domingo* 周日 日曜 | sun
web website* online en_ligne en_linea 线上 オンライン
store stores shop shops filiale* magasin* tienda* loja* 门店 店舗
mobile mobil movil* phone* smartphone* handy 手机 移动端 モバイル
control kontroll* temoin 对照 対照 | placebo baseline old
price prices priced preis* prix precio* preco* prezz* 价格 単価 价 価格 | cost* pay* paid
revenue* umsatz* umsatze chiffre_d_affaires ingresos receita* 销售额 营收 売上 | sales
salary salaries gehalt* gehalter salair* salari* sueldo* wage* 工资 薪 給与 年収 | pay paid earn*
age ages aged alter edad* idade 年龄 年齢 | old*
temperature* temp temperatur* 气温 温度 気温 | warm* degree*
"""
_CALENDAR = """
january jan januar janvier enero janeiro gennaio 1月 一月
february feb februar fevrier febrero fevereiro febbraio 2月 二月
march marz mars marzo marco 3月 三月 | mar
april apr avril abril aprile 4月 四月
may mai mayo maio maggio 5月 五月
june jun juni juin junio junho giugno 6月 六月
july jul juli juillet julio julho luglio 7月 七月
august aug aout agosto 8月 八月
september sep sept septembre septiembre setembro settembre 9月 九月
october oct oktober octobre octubre outubro ottobre 10月 十月
november nov novembre noviembre novembro 11月 十一月
december dec dezember decembre diciembre dezembro dicembre 12月 十二月
q1 first_quarter erste*_quartal premier_trimestre primer_trimestre 一季度 1四半期
q2 second_quarter zweite*_quartal deuxieme_trimestre segundo_trimestre 二季度 2四半期
q3 third_quarter dritte*_quartal troisieme_trimestre tercer_trimestre 三季度 3四半期
q4 fourth_quarter vierte*_quartal quatrieme_trimestre cuarto_trimestre 四季度 4四半期
"""
_DIRECTIONS = """
downward | fell fall* drop* declin* decreas* reduc* lower* los* down shr?nk* cut* off subtract*
    negativ* minus deficit shortfall dip* slip* contracted cost* less fewer below under behind short
    smaller cheaper earlier slower faster lighter colder cooler worse sav* billiger gunstiger
    weniger niedriger sank sink* senk* ruckgang verl* moins perd* baiss* recul* diminu* menos baj*
    cae* cai* cay* queda meno 下落 低 減 下降 减 降 少 下が 安
gap | gap differ* lead* margin swing spread range iqr point* pp above ahead over* net extra remain*
    leav* remov* improv* better unterschied* abstand ecart plus mas diferencia* mais piu 差 高 多 比
ratio | times x \u00d7 fold factor twice per each average* mal fach* fois veces vezes volte pro par por 倍 每
    あたり 平均
upward | lift* uplift longer larger bigger heavier older grew grow* rose rise* rais* up increas*
    gain* add* more higher stieg* steig* mehr hausse augment* aument* 増 增 上
"""


def _entries(text: str) -> list[tuple[list[str], list[str]]]:
    lines = (line.partition("|") for line in re.split(r"\n(?! )", text.strip()))
    return [(names.split(), hints.split()) for names, _, hints in lines]


def _pattern(words: list[str]) -> str:
    spelled = [word for word in words if word.isascii()]
    written = [rf"(?<![\d十]){word}" for word in words if not word.isascii()]
    letters = "|".join(spelled).replace("*", "[a-z]*").replace("?", "[a-z]").replace("_", "[ _'-]")
    return "|".join([rf"(?<![a-z\d])(?:{letters})(?![a-z\d])"] * bool(spelled) + written) or "(?!)"


ENTRIES = {
    names[0].strip("*"): (re.compile(_pattern(names)), re.compile(_pattern(hints)))
    for text in (_STATISTICS, _PLAIN, _THINGS, _CALENDAR, _DIRECTIONS)
    for names, hints in _entries(text)
}
STATISTICS = frozenset(names[0].strip("*") for names, _ in _entries(_STATISTICS))
PLAIN = frozenset({"mean", *(names[0] for names, _ in _entries(_PLAIN))})
"""What people report without saying so."""
MONTHS = [names[0] for names, _ in _entries(_CALENDAR)][:12]
_PRINTED = {"F": "F female", "M": "M male", "P>|t|": "p", "P>|z|": "p"}
_PRINTED |= dict.fromkeys("tz", "tstat")


def spelled_out(label: str) -> str:
    """A label as a person would say it."""
    if date := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])(?:-0?(\d\d?))?", label):
        return f"{date[1]} {MONTHS[int(date[2]) - 1]} {date[3] or ''}"
    if re.fullmatch(r"(?i)(?:\w*ci|conf\w*)[ _]?(?:lo|hi|up)\w*|\[0\.\d+|0\.\d+\]|(?:2|97)\.5 ?%", label):
        return "ci"
    if re.fullmatch(r"\d\d?%", label):  # A percentile, or a rate that names a group.
        return f"p{label[:-1]}"
    return _PRINTED.get(label, label)
