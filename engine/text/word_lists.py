"""Closed word classes, and the software and commerce senses that WordNet lacks, as `normalize_text` spells them."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STOP_WORDS = _parse_words("""
    a about am an and any are as at be been being but by can could did do does doing for from had has have having he
    her here him his i id if ill im into is it its ive just me my of on or our please pls she should so some than
    that the their them then there these they this those to us very was we were will with would you your youre
    的 了 吗 呢 吧 啊 呀 嘛 哦 啦 么 是 在 和 与 或 就 都 也 还 又 把 被 给 对 我 你 您 他 她 它 我们 你们 他们 这 那
    这个 那个 一下 一个 请 请问 可以 能 会 要 想 有 地 得 着 过
""")

NEGATIONS = _parse_words("""
    no not never none nothing without cannot cant couldnt didnt doesnt dont hadnt hasnt havent isnt arent wasnt
    werent wont wouldnt shouldnt unable
    不 没 没有 别 未 无 非 不是 不要 不想 不能 不会 不用 不了 不再 无法 不到 不行 不可
""")

# Not stop words, because BM25 must tell "log in" from "log out", but never the subject of a question.
FUNCTION_WORDS = _parse_words("""
    how hows what whats when where wheres which who whom whose why whether much many more most all each every both
    either other another such own same few several anything something everything anyone someone everyone somebody
    anybody myself yourself itself mine yours ours theirs u ur theres thats may might must shall need want wanna like
    get got gets getting go going gonna know tell let make possible able in out up off down over under above below
    before after during within until since once while between through via per across against around onto upon because
    unless now still yet back again even well only really actually currently ok okay yes hi hello thanks sir madam
    使用 需要 应该 是否 能否 可否 知道 进行 属于 是不是 能不能 有没有 怎么办 怎么回事
""")
DETERMINERS = _parse_words("a an the my your our their at in of")
SUBJECT_PRONOUNS = _parse_words("i we you")
INFINITIVE_HEADS = _parse_words("how where what want need like have has way possible able trying going")
# jieba's HMM often joins one of these to an unknown word, as in 到安卓.
CHINESE_CLITICS = frozenset("到给个其来能可要想在把被的了是和或从对我你最")
# Each group spells one unit. Measure words that only count, such as 个 and 张, are interchangeable and not listed.
_CHINESE_UNIT_GROUPS = (
    "年,月,周 星期 礼拜,天 日 号,工作日,小时 钟头,分钟,秒,岁 周岁,元 块,美元,万,"
    "克,斤,公斤 千克,吨,米,厘米,公里 千米,升,毫升,期,次 回,折"
)
CHINESE_UNITS = {unit: index for index, group in enumerate(_CHINESE_UNIT_GROUPS.split(",")) for unit in group.split()}
REFUSALS = _parse_words("别 不要 不想 不用 不需要 不再 不打算 不准备 不愿意").union(
    ["dont want", "not want", "dont need", "not need", "no longer", "rather not", "get rid", "opt out"]
)
REVERSAL_VERBS = _parse_words("""
    cancel terminate stop disable deactivate revoke undo remove delete
    取消 停止 关闭 关掉 撤销 撤回 作废 解除 删除 注销 终止
""")
# Nouns that name the kind of information that is requested, not its subject.
GENERIC_NOUNS = _parse_words("""
    way method step process procedure option thing kind type information info detail reason problem issue question help
    time amount number price cost fee charge people person meaning requirement condition
    方法 方式 办法 步骤 流程 程序 情况 情形 信息 内容 原因 问题 时候 时间 钱 价格 费用
    意思 条件 要求 规定 标准 东西 地方 人
""")
# Two Chinese words that differ only in such a pair are antonyms, as in 上班 and 下班.
ANTONYM_CHARACTERS = _parse_words(
    "开关 开闭 上下 前后 内外 高低 多少 大小 长短 早晚 进出 入出 买卖 增减 加减 升降 存取 收发 借还 男女 新旧"
)

# A phrase matches if all its words occur, in any position, as in "turn it off".
ANTONYMS = (
    (
        "enable, activate, reactivate, turn on, switch on, set up, subscribe, opt in,"
        " 开启, 开通, 启用, 打开, 激活, 订阅",
        "disable, deactivate, turn off, switch off, unsubscribe, opt out, stop, cancel, dont want, not want, no longer,"
        " 关闭, 关掉, 关, 停用, 禁用, 取消, 停止, 退订, 不想, 不要, 不再",
    ),
    ("log in, login, sign in, 登录, 登入", "log out, logout, sign out, 退出, 登出"),
    ("create, register, sign up, 注册, 创建", "delete, close, 注销, 删除"),
    ("add, 添加, 增加", "remove, delete, 删除, 移除"),
    ("join, 加入", "leave, quit, 退出"),
    ("check in, 入住", "check out, 退房"),
    ("install, 安装", "uninstall, 卸载"),
    (
        "lock, block, freeze, ban, mute, 锁定, 冻结, 屏蔽, 禁言",
        "unlock, unblock, unfreeze, unban, unmute, 解锁, 解冻, 解除",
    ),
    ("link, connect, 绑定, 连接", "unlink, disconnect, 解绑, 解除, 断开"),
    ("upgrade, 升级", "downgrade, 降级"),
    ("increase, raise, 提高, 调高", "decrease, lower, reduce, 降低, 调低"),
    ("maximum, max, 最多, 最高", "minimum, min, 最少, 最低"),
    ("upload, 上传", "download, 下载"),
    ("import, 导入", "export, 导出"),
    ("deposit, 充值, 存款", "withdraw, 提现, 取款"),
    ("buy, 买, 购买", "sell, 卖, 出售"),
    (
        "<, ≤, under, below, less than, fewer than, at most, within,"
        " 以下, 以内, 内, 之内, 低于, 少于, 小于, 不足, 不满, 未满",
        ">, ≥, over, above, more than, at least, beyond, exceed, 以上, 以外, 超过, 超出, 高于, 多于, 大于",
    ),
    ("before, prior, until, within, 前, 之前, 以前, 内, 以内", "after, once, 后, 之后, 以后"),
    ("show, 显示", "hide, 隐藏"),
)
