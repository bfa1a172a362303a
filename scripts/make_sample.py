"""Draws the bundled sample from Debian's Open Clip Art packages.

    apt-get download openclipart-png=1:0.18+dfsg-19 openclipart-svg=1:0.18+dfsg-19
    for package in openclipart-*.deb; do dpkg -x "$package" debian; done
    python scripts/make_sample.py --clipart debian/usr/share/openclipart

Hashes of names decide the order and the split, so every run makes the same choices. The
output folder's images/ and metadata.jsonl are replaced.
"""

import hashlib
import html
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from absl import app, flags
from jaxtyping import Float
from PIL import Image, ImageFilter, ImageOps

CLIPART = flags.DEFINE_string("clipart", None, "The folder holding png/ and svg/.", required=True)
OUT = flags.DEFINE_string(
    "out", str(Path(__file__).parents[1] / "weblearn_jax" / "sample"), "Where the sample goes."
)

# Folders of the collection, each with the most pictures it may give. The first match counts.
THEMES = {
    "animals/birds": 45,
    "animals/bugs": 35,
    "animals/fish": 20,
    "animals/mammals": 100,
    "animals": 25,
    "buildings": 55,
    "computer/hardware": 35,
    "education/books": 20,
    "electronics": 20,
    "food/beverages": 35,
    "food/desserts": 25,
    "food/fruit": 55,
    "food": 60,
    "office/telephone": 10,
    "people/clothing/hats": 20,
    "people": 50,
    "plants/flowers": 30,
    "plants": 40,
    "recreation/music": 45,
    "recreation/sports": 30,
    "recreation/toys": 12,
    "signs_and_symbols/clocks": 15,
    "signs_and_symbols/flags": 40,
    "tools": 50,
    "transportation/roadsigns": 15,
    "transportation": 50,
}

# By reason, patterns for the ends of paths, chosen by looking at contact sheets.
LEFT_OUT = {
    "unfit for a front page": """
        2_dead_frogs_lumen_desig_01 bad_guy_fr_1_01 cannabis_leaf_anonymous_
        female_rollandin_frances_ fireman_wedding_mimooh_01 flags/historic/* gallows_frouke_01
        gender_jakob_chaosinfait_ hide_girl_sergio_luiz_ar_02 historic/*/* human_humain_umano_sed_r
        kallisti-grenade_1_nurbl_01 mermaid_kurt_cagle_ my_lovely_baby_enrique_m_01
        nunchaku_sergio_luiz_ara_01 ontologia_del_vino_archi_01 pantyhose/* ragnetto_incazzato*
        sexy* smoke* stripper* weapons/*
    """,
    "a portrait of a real person, a logo or someone else's character": """
        a_boy_plays_soccer_01 a_man_singing_01 a_youngster_01 baby_tux_rory_mccann_01
        cartoon_vgcats_fanart_01 domo* don_t_panic__dan_gerhard_01 einstein_01
        emule_icon_emule.org_01 enthusiast future_beckham_utrescu_ gameboy* grandpa_01
        jacob_leisler_mo_01 kexi_kexi_team_01 laptop_01 man_crystal_felipe_macie_01
        manager_mimooh_01 martin_luther* mascot_enrique_meza_c_01 ninja_tux_rory_mccann_01
        nws_government_website__01 saku_robot__anton_yu_01 self_portrait_hardi1 silvia_01 t-shirt_02
        the_incredible_tux_giuli_01 who
    """,
    "badly rendered, or not a whole recognisable thing": """
        acquila_architetto_franc_04 baby-tux_alex_kuehne_01 boating_rules* bodypart/*
        bucket_michael_moore_ buses_and_bikes cactus_linda_kim_01 duck_yellow_ii_kurt_cagl_
        earring_frouke_01 fiore_01 galette_01 green_fedora_01 houses_jon_phillips_01
        inuit_inukshuk_gerald_g._01 lime_half_jarno_vasamaa_ magnolia_white_patricia__01
        mhooo_peterm_ noi_due_insieme_brindis_01 paint_brush_linda_kim_01
        paint_roller_border_gera_01 panel_fudriot_omic.ch_01 ragno_figo_architetto_fr_01
        sailing_[ct]* saxowoman_erwan_01 semaphore/* shaezy_peterm_ shelby* skoynk_peterm_ smilies/*
        squeek_peterm_ stickmen/* stop straw_tote_linda_kim_01 stylized_yoga* sugarbox_01
        tatoo_tatuaggio_tatuagg_01 toro_al_tramonto_archite_01 tux_didier_fabert_01 wine yield
        zanzara_cretina_architet_01
    """,
    "a variation on another drawing that the outline test misses": """
        *rpm_records* 45_rpm_record_gerald_g._02 angry_monkey_benji_park_01 apple_juice_box
        apple_juice_box_bw apple_with_worm_dan_gerh_01 bananas_nicu_buculei_01
        bejewelled_crown_with_t_01 candied_apples_ganson closed_bible_01_01 computer computer2
        cone4_bw_ganson crazy_monkey_shandy_brow_01 cymru_flag_wales_michae_
        elephant_outline_matthe_r fall_coloured_leaf_geral_02 filmphoto2_fudriot_omic._01
        filmphoto3_fudriot_omic._01 great_britain_flag_filip_01 help-books-aj.svg_aj_ash_01 home9
        hummer_05 lemon_simple* lemon_slice_ganson lightbulb_brightlit_benj_
        lightbulb_jon_phillips_02 lightbulb_jon_phillips_03 lightbulb_jon_phillips_04
        lightbulb_jon_phillips_05 lightly_decorated_evergreen_01 orange_wedge* padlock_aj_ashton_01
        paint_roller_wall_gerald_01 pie_apple pie_apple_bw pie_cherry_bw pinkhome-simple
        pumpkin_erik_postma_01 shamrock_symbol_jonadab__01 simple_crown_with_three_01
        simple_evergreen_with_highlights_01 simple_five_pettle_daff_01 sleeping_bear_under_sta_02
        small_plate small_plate_bw stack_of_books_taller_ga_ stylized_teddy*
        stylized_wolf_head_geral_01 team_sketch_erich_schube_02 thanksgiving_spread_01
        turkey_platter_01_with_fruit_and_vegitables_01 vavuum_cleaner_-_uprigh_01 violin_mo_01
        virus_andreas_nilsson_01 wall1 workstation_hash_0x89c79_01
    """,
}

PUBLIC_DOMAIN = "http://web.resource.org/cc/PublicDomain"
# Left by the library's upload tools, or a contributor's signature.
BOOKKEEPING = re.compile(r"hash|.*0x[0-9a-f]+.*|unsorted|\d*|.*@.*|http:.*")
EMAIL = re.compile(r"\S+@\S+")

SIDE = 224
SUBJECT_SIDE = 196  # What survives an encoder's resize to 256 and centre crop to 224.
MIN_SOURCE_SIDE = 100
MAX_SOURCE_PIXELS = 20_000_000
MAX_ASPECT = 3
MAX_PER_SERIES = 3
MAX_PER_TITLE = 5  # A batch upload gives all its drawings one title.
MAX_PER_CONTRIBUTOR_IN_THEME = 15
MAX_OUTLINE_CORRELATION = 0.85
TEST_EVERY = 4


class Drawing(NamedTuple):
    """What an SVG says of itself. `path` lies under svg/ and png/ alike, without a suffix."""

    path: str
    title: str
    creator: str
    tags: list[str]

    @property
    def contributor(self) -> str:
        """The creator, whatever the case, the word order or the honorific."""
        return " ".join(sorted(set(words(self.creator)) - {"architetto"}))

    @property
    def series(self) -> tuple[str, str]:
        """Variations on a drawing share a contributor and the first word of their file names."""
        return self.contributor, "".join(words(Path(self.path).name)[:1])


def words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())


def shuffled(name: object) -> bytes:
    """A sort key that looks random and is the same on every machine."""
    return hashlib.sha256(str(name).encode()).digest()


def tidy(text: str | None) -> str:
    return " ".join(html.unescape(text or "").split())


def credit(creator: str) -> str:
    """The creator's name, without an email address unless its first half is the only name."""
    if not creator or creator.startswith("HASH("):
        return "unknown"
    return EMAIL.sub("", creator).strip(" -") or creator.partition("@")[0]


def read_drawing(svg: Path, path: str) -> Drawing | None:
    """The SVG's metadata, or None unless it declares the public domain and has a keyword."""
    work = ElementTree.parse(svg).find(".//{*}Work")
    if work is None:
        return None
    licences = [url for tag in work.findall("{*}license") for url in tag.attrib.values()]
    creator = credit(tidy(work.findtext("{*}creator//{*}title")))
    keywords = {tidy(keyword.text).lower() for keyword in work.findall("{*}subject//{*}li")}
    signature = {*words(creator), "architetto"}
    tags = sorted(
        keyword
        for keyword in keywords
        if not BOOKKEEPING.fullmatch(keyword) and not signature.issuperset(words(keyword))
    )
    if licences != [PUBLIC_DOMAIN] or not tags:
        return None
    title = EMAIL.sub("", tidy(work.findtext("{*}title"))) or "untitled"
    return Drawing(path, title, creator, tags)


def read_subject(png: Path) -> Image.Image | None:
    """The picture on white without its margins, or None if it is blank, tiny, huge or thin."""
    with Image.open(png) as source:
        if source.width * source.height > MAX_SOURCE_PIXELS:
            return None
        white = Image.new("RGBA", source.size, "white")
        picture = Image.alpha_composite(white, source.convert("RGBA")).convert("RGB")
    box = ImageOps.invert(picture).getbbox()
    if box is None:
        return None
    subject = picture.crop(box)
    short, long = sorted(subject.size)
    return subject if MIN_SOURCE_SIDE <= long <= MAX_ASPECT * short else None


def outline(subject: Image.Image) -> Float[np.ndarray, "pixels"]:
    """A centred unit vector of blurred edges, which recolouring and stretching hardly change."""
    grey = ImageOps.expand(subject.convert("L").resize((60, 60)), border=2, fill=255)
    edges = np.hypot(*np.gradient(np.asarray(grey, float))) > 10
    blurred = Image.fromarray(edges).convert("L").filter(ImageFilter.GaussianBlur(1))
    vector = np.asarray(blurred, float).ravel()
    vector -= vector.mean()
    return vector / np.linalg.norm(vector)


def candidates(clipart: Path) -> Iterator[tuple[str, Drawing]]:
    """Each usable drawing of a theme, with that theme, in shuffled order."""
    root = clipart / "svg"
    left_out = " ".join(LEFT_OUT.values()).split()
    # A link is the same drawing filed under a second keyword.
    files = (svg for svg in root.rglob("*.svg") if not svg.is_symlink())
    paths = (svg.relative_to(root).with_suffix("").as_posix() for svg in files)
    for path in sorted(paths, key=shuffled):
        theme = next((theme for theme in THEMES if path.startswith(f"{theme}/")), None)
        if theme is None or any(Path(path).match(pattern) for pattern in left_out):
            continue
        if drawing := read_drawing(root / f"{path}.svg", path):
            yield theme, drawing


def choose(clipart: Path) -> Iterator[tuple[str, Drawing, Image.Image]]:
    """The candidates that fit under every cap and resemble no earlier choice, mirrored or not."""
    taken: Counter[object] = Counter()
    outlines: list[np.ndarray] = []
    for theme, drawing in candidates(clipart):
        caps = {
            ("theme", theme): THEMES[theme],
            ("contributor", theme, drawing.contributor): MAX_PER_CONTRIBUTOR_IN_THEME,
            ("series", drawing.series): MAX_PER_SERIES,
            ("title", drawing.contributor, drawing.title): MAX_PER_TITLE,
        }
        if any(taken[group] >= cap for group, cap in caps.items()):
            continue
        subject = read_subject(clipart / "png" / f"{drawing.path}.png")
        if subject is None:
            continue
        views = np.stack([outline(subject), outline(ImageOps.mirror(subject))])
        if any((views @ earlier).max() > MAX_OUTLINE_CORRELATION for earlier in outlines):
            continue
        outlines.append(views[0])
        taken.update(caps.keys())
        yield theme, drawing, pad(subject)


def pad(subject: Image.Image) -> Image.Image:
    square = ImageOps.pad(subject, (SUBJECT_SIDE,) * 2, Image.Resampling.LANCZOS, color="white")
    return ImageOps.expand(square, border=(SIDE - SUBJECT_SIDE) // 2, fill="white")


def assign_splits(themed: list[tuple[str, Drawing]]) -> dict[tuple[str, str], str]:
    """Each series' split: it goes whole to the test split while its theme is short of tests."""
    splits: dict[tuple[str, str], str] = {}
    seen: Counter[str] = Counter()
    tests: Counter[str] = Counter()
    for theme, drawing in sorted(themed, key=lambda pair: shuffled(pair[1].series)):
        seen[theme] += 1
        short = tests[theme] < round(seen[theme] / TEST_EVERY)
        split = splits.setdefault(drawing.series, "test" if short else "train")
        tests[theme] += split == "test"
    return splits


def main(_: list[str]) -> None:
    Image.MAX_IMAGE_PIXELS = None  # read_subject applies its own limit before decoding.
    chosen = sorted(choose(Path(CLIPART.value)), key=lambda choice: choice[1].path)
    if not chosen:
        raise app.UsageError(f"No drawings in {CLIPART.value}: it should hold png/ and svg/.")
    splits = assign_splits([(theme, drawing) for theme, drawing, _picture in chosen])

    out = Path(OUT.value)
    (out / "images").mkdir(parents=True, exist_ok=True)
    for stale in (out / "images").glob("*.webp"):
        stale.unlink()
    uses: Counter[str] = Counter()
    with (out / "metadata.jsonl").open("w", encoding="utf-8") as metadata:
        for _theme, drawing, picture in chosen:
            stem = short_name(drawing)
            uses[stem] += 1
            file_name = f"images/{stem}_{uses[stem]}.webp"
            picture.save(out / file_name, quality=85, method=6)
            record = {
                "file_name": file_name,
                "tags": drawing.tags,
                "split": splits[drawing.series],
                "original_title": drawing.title,  # A plain "title" would be read as a caption.
                "creator": drawing.creator,
                "source": drawing.path,
            }
            metadata.write(json.dumps(record, ensure_ascii=False) + "\n")
    print(f"Wrote {len(chosen)} pictures to {out}")


def short_name(drawing: Drawing) -> str:
    """The start of the original file name, less the creator's name that the library appended."""
    signature = words(drawing.creator)
    first, *rest = words(Path(drawing.path).name) or ["picture"]
    kept = (word for word in rest if not any(name.startswith(word) for name in signature))
    return "_".join([first, *kept][:3])


if __name__ == "__main__":
    app.run(main)
