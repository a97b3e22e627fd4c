"""The built-in replies to users, in English and Chinese."""

from typing import NamedTuple

from askwell.engine.text.validation import MAX_QUESTION_LENGTH, Language


class LocalizedString(NamedTuple):
    en: str
    zh: str

    def __call__(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en


FALLBACK = LocalizedString("Sorry, I don't have an answer to that yet.", "抱歉，这个问题我暂时答不上来。")
DID_YOU_MEAN = LocalizedString("Did you mean one of these?", "您想问的是不是：")
GENERATED = LocalizedString("Generated reply, not from the FAQ.", "此回复由模型生成，并非出自常见问题库。")
REFUSED_IN_CHINESE = f"这条消息太长或不是文字。请用 {MAX_QUESTION_LENGTH} 字以内的文字提问。"
TEXT_ONLY = LocalizedString("I can only read text. Please type your question.", "我只能看懂文字，请把问题打出来。")
RATE_LIMITED = LocalizedString(
    "That is more messages than I can take. Please wait a minute, then ask again.", "消息太多了，请等一分钟再问。"
)
INTERNAL_ERROR = LocalizedString("Sorry, something went wrong with that message.", "抱歉，处理这条消息时出错了。")
HELP = LocalizedString(
    "I answer questions from our FAQ. Send me a question; in a group, use /ask, mention me or reply to me. "
    "You can ask a follow-up, or tell me if an answer did not help.",
    "我可以回答常见问题。请直接发送问题；在群里请用 /ask、@我或回复我。您可以接着追问，回答没用也请告诉我。",
)
ADMINS_ONLY = LocalizedString("Only an admin can do that.", "只有管理员可以这样做。")

GREETING = LocalizedString("Hello! What would you like to know?", "您好！请问有什么可以帮您？")
THANKS_REPLY = LocalizedString("You're welcome!", "不客气！")
GOODBYE = LocalizedString("Goodbye!", "再见！")
ACKNOWLEDGEMENT_REPLY = LocalizedString("Ask me whenever you need anything else.", "还有问题随时问我。")

HELPFUL = LocalizedString("👍 Helpful", "👍 有帮助")
NOT_HELPFUL = LocalizedString("👎 Not helpful", "👎 没帮助")
VOTE_COUNTED = LocalizedString("Thanks for telling us.", "感谢您的反馈。")
ASKER_ONLY = LocalizedString("That button is for the person who asked.", "只有提问的人可以按这个按钮。")
EXPIRED = LocalizedString("That button no longer works. Please ask again.", "这个按钮已失效，请重新提问。")

HANDOFF_LABEL = LocalizedString("Ask a person", "转人工")
HANDOFF_OFFER = LocalizedString("Sorry that didn't help. Shall I pass it on?", "抱歉没能帮到您。需要转给同事吗？")
HANDED_OFF = LocalizedString(
    "I've passed your question to the team. I'll bring you their reply.", "已把您的问题转给同事，有回复我会告诉您。"
)
ALREADY_HANDED_OFF = LocalizedString("The team already has your question.", "同事已经收到您的问题了。")
ADMIN_REPLY_HEADING = LocalizedString("A reply from the team:", "来自同事的回复：")
FORWARDED = LocalizedString("Passed on to the team.", "已转给同事。")
FORWARDED_TEXT_ONLY = LocalizedString(
    "I passed on your text, but cannot pass on attachments.", "文字已转给同事，附件无法转发。"
)
END_HANDOFF_LABEL = LocalizedString("Back to the bot", "结束人工服务")
HANDOFF_CLOSED = LocalizedString(
    "Your conversation with the team has ended. Ask me whenever you need anything else.",
    "人工服务已结束，还有问题随时问我。",
)
NO_OPEN_HANDOFF = LocalizedString("You have no open conversation with the team here.", "这里没有进行中的人工服务。")
HANDOFF_UNAVAILABLE = LocalizedString(
    "I can't connect you with a person from here. Please contact the team directly.",
    "这里暂时无法转人工，请直接联系我们的同事。",
)

SUCCESS_REPLY = LocalizedString("Glad that helped!", "很高兴能帮到您！")
FAILURE_REPLY = LocalizedString("Sorry that didn't help.", "抱歉没能帮到您。")
FAILURE_WITHOUT_ALTERNATIVES = LocalizedString(
    "Sorry that didn't help. Describe the problem in other words, and I'll look again.",
    "抱歉没能帮到您。请换个说法描述问题，我再找找。",
)
INVALID_SELECTION = LocalizedString(
    "I can't tell which one you mean. Choose a suggestion, or ask in full.",
    "我不确定您指哪一个，请选择一条建议或完整提问。",
)
FAILURE_WITHOUT_CONTEXT = LocalizedString(
    "Sorry to hear that. What are you trying to do?", "抱歉。请说说您遇到了什么问题？"
)
FULL_ANSWER_LABEL = LocalizedString("Read the whole section", "查看全文")
SOURCE_LINK = LocalizedString("Open the page", "打开原文")
