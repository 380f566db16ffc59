"""One spelling for the characters that the rules look for, with every offset kept."""

_PAIRS = (
    "兩两萬万億亿貳贰參参陸陆個个週周時时鐘钟點点噸吨釐厘幣币圓圆塊块歐欧鎊镑歲岁條条項项節节編编號号級级樓楼層层屆届冊册"
    "張张臺台輛辆間间門门頁页應应當当須须許许嚴严無无準准權权過过於于內内滿满為为將将與与並并這这該该們们對对從从後后學学"
    "師师員员戶户讀读會会實实習习規规則则辦办務务問问題题說说報报訂订試试廣广東东華华國国書书館馆圖图閱阅請请費费經经認认"
    "響响適适擇择舊旧計计約约長长達达產产業业碩硕顧顾遊游職职單单雙双價价額额發发開开關关數数資资見见錄录據据進进帶带"
)
_TABLE = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；："},
    **str.maketrans(_PAIRS[::2] + "İ’−￥\xa0\u3000", _PAIRS[1::2] + "i'-¥  "),
}


def folded(text: str) -> str:
    """In lower case, half width and Simplified characters."""
    return (text if text.isascii() else text.translate(_TABLE)).lower()
