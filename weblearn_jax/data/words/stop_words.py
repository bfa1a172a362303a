"""Function words, which say nothing about what a photo shows.

General-purpose lists drop "man", "fire" and "room", so these are short and hold no word that can
be pictured: "can", "back", "down" and "two" stay. Other Latin-script languages have no list,
because their function words are English nouns ("die", "son", "pour", "hat").
"""

import string

_ENGLISH = """
    about above across after again against all along also am among an and another any are around
    as at be because been before behind being below beneath beside between both but by could did
    do does doing during each either else etc ever every few for from had has have having he her
    here hers herself him himself his how however if in into is it its itself just me might more
    most much must my myself near neither next no nor not now of off on once only onto or other
    others our ours ourselves out over own same shall she should so some such than that the their
    theirs them themselves then there these they this those though through to too toward towards
    under until up upon us very via was we were what when where whether which while whilst who
    whom whose why will with within without would yet you your yours yourself
"""
# What is left of "isn't" or "we'll" once the apostrophe has split it.
_CONTRACTIONS = "aren couldn didn doesn don hadn hasn isn ll re shouldn ve wasn weren wouldn"
_CHINESE = "的 了 在 是 和 与 與 着 著 有 也 都 这 這 那 个 個 一个 一個 一只 一隻 我 我的 他 她 它"
_JAPANESE = (
    "の が を に は で と も へ や て た し な だ から まで です ます いる ある する この その"
)
_THAI = "ที่ และ ใน ของ บน กับ เป็น มี อยู่ กำลัง ได้ จะ ให้ ว่า นี้ การ"
_HINDI = "का की के को में पर से ने और है हैं था थी थे एक यह वह रहा रही रहे हुआ हुई हुए"

STOP_WORDS = frozenset(string.ascii_lowercase).union(
    *(words.split() for words in (_ENGLISH, _CONTRACTIONS, _CHINESE, _JAPANESE, _THAI, _HINDI))
)
