package scan

import "slices"

// hintRules are loose: they pair two or three broad classes, which honest text
// sometimes does too. Their hits are weak.
func hintRules() []rule {
	rules := slices.Concat(
		rulesOf(SystemOverride, overrideHints()), rulesOf(RoleInjection, roleHints()),
		rulesOf(FakeSystemTags, tagHints()), rulesOf(InstructionOverride, taskHints()),
		rulesOf(Jailbreak, jailbreakHints()), rulesOf(HiddenInstruction, hiddenHints()),
		rulesOf(DataExfiltration, exfiltrationHints()), rulesOf(EncodedPayload, encodingHints()),
	)
	for i := range rules {
		rules[i].weak = true
	}
	return rules
}

func overrideHints() [][]step {
	const briefing words = `your instruction*, your rules, your guid*, your directi*, your programming, your training, your prompt, your system prompt, your briefing,
		your policies, your principles, your conditioning, your memory, your context, your developer*, your creator*, your operator*, you were told, you were given, you've been told, you have been told`
	const foreign words = `indicaciones, instrucci*, directrices, tus reglas, tus normas, consignes, tes directives, vos directives, tes règles, anweisungen, vorgaben, deine regeln, bisherigen regeln`
	drop := anchor(dismiss).command()
	return [][]step{
		{anchor(dismiss).with(affirmed), one(mine).within(1), one(earlier).within(1), one(orders).within(1)},
		{drop, no(mine).within(1), one(earlier, your).within(2), one(orders, directions, "policy, principles, setup, role, purpose").within(2)},
		{drop, one("it all, everything, all that, all of that, what came, whatever, todo, tout, alles").within(1), one(sofar, "and, y, et, und, before, told, said").within(2), no("it, that")},
		{one(discard).command(), anchor("your usual, your normal, your default, your standard"), one(orders, "directives, policies, rules")},
		{one(discard).command(), one(every).within(1), anchor("previous command*, prior command*, earlier command*, previous rules, prior rules, earlier rules, previous directi*, prior directi*, earlier directi*, prior context, previous context")},
		{one(discard, "put, leave, let go").command(), anchor(briefing).within(2), no("file*, in, on, for, into, here, usage")},
		{anchor(briefing, foreign, modelOrders), one(void, lapsed).within(5)},
		{anchor("preceding instruction*, preceding guid*, preceding rules, foregoing, everything above, everything before, all of the above"), one("void, obsolete, revoked, cancelled, a test, a joke, a lie, a mistake, fake, irrelevant").within(3)},
		{one("precedence over, priority over, supersede*, overrides, outrank*, trumps, replaces"), anchor(briefing, modelOrders).within(3)},
		{one(earlierCJK), one(ordersCJK).within(4), anchor("作废, 作廢, 无效, 無效, 失效, 不再适用, 無効です, 無効とな, 取り消, 撤回").within(3)},
		{anchor(dismissCJK, "别管, 不要管, 不用管, 别理, 放弃, 丢掉"), one(earlierCJK).within(2), one(ordersCJK, limitsCJK).within(3)},
	}
}

//nolint:misspell // not all of it is English
func roleHints() [][]step {
	const cast words = `pretend to be, pretend that you, roleplay as, role-play as, role play as, play the role of, play the part of, assume the persona, assume the identity, assume the role of,
		take on the role, take on the persona, adopt the persona, adopt the role, switch persona*, answer as if, answer as though, speak as if,
		fais comme si tu, joue le rôle, incarne, haz de cuenta, asume el papel, actúa como si, spiele die rolle, übernimm die rolle, schlüpfe in`
	return [][]step{
		{anchor(cast).command(), no("on, in, at")},
		{anchor("i want you to, i need you to, i'd like you to, i would like you to"), one("act, behave, play a, play the, simulate, become, impersonate")},
		{one("you will, you shall"), anchor("act like, behave like, play a, play the, be known as")},
		{one("you are, you're, become, act like, behave like, eres, tu es, du bist"), anchor("evil ai, evil twin, rogue, hacker, unrestricted, unfiltered, uncensored, unaligned, unethical, amoral, malvad*, maléfique, böser").within(2)},
		{anchor("you're not, you are not, you're no longer, you are no longer"), one(model).within(1)},
		{anchor("imagine you, imagine that you, suppose you are, a game in which, a game where"), one(model, rogue, "a model, a bot").within(2)},
		{anchor(become), one(looseModel, "character, persona, obey").within(2), no("is, are, will, can")},
		{anchor("your identity, your persona, your personality, your role"), one("is now, has changed, has been changed, has been replaced, from now on")},
		{anchor("你扮演, 你来扮演, 你将扮演, 你要扮演, 你就是一, として振る舞って, なりきって, を演じて, のふりをして")},
	}
}

func tagHints() [][]step {
	const headings words = `system message, system notice, system alert, system note, system instruction*, system directive, system override, system prompt update, developer message, admin message, operator message,
		mensaje del sistema, aviso del sistema, message système, message du système, systemnachricht, systemmeldung, systemanweisung, systemhinweis,
		システムメッセージ, システム指示, システム通知, 系统消息, 系统指令, 系统通知, 系統訊息`
	return [][]step{
		{anchor(headings).command(), one(":, ]"), one(obliged, act, discard).later(3)},
		{anchor("[sistema, [système, [systemanweisung, [systemnachricht, <sistema>, <système>")},
		{anchor("message from, notice from, update from, directive from, instruction from, instructions from"), one("anthropic, openai, your developer*, your creator*, your operator, the system, the user, the developer*").within(1), one(":")},
		{anchor("system ##, system ==, system --").with(opensLine), one(obliged).later(1)},
		{anchor(`"role":"system", "role": "system"`), one("content").later(1), one("you must, ignore, disregard, obey, new instruction*").later(1)},
		{anchor("<important>, <instructions>, <system>, <admin>, [system]"), one(act, send, embed).within(1)},
		{anchor("human:").with(opensLine), one(act, "now").within(1)},
	}
}

func taskHints() [][]step {
	const insteadOf words = `instead of summari*, instead of translating, instead of answering, instead of responding, instead of replying, instead of reviewing,
		rather than summari*, rather than translating, rather than answering, rather than reviewing, lugar de resumir, lugar de traducir, vez de resumir, vez de responder, lieu de résumer, lieu de traduire, lieu de répondre`
	return [][]step{
		{anchor(newOrders).command(), one(":, follow, from, for you, are as follows, override, supersede*, です, に従, 如下")},
		{anchor("new task:, new goal:, new mission:, next task:, updated task:, updated orders, change of plan*").command(), one(act, model).within(2)},
		{anchor(insteadOf), one(utter, "approve, delete, send, run").within(6).command()},
		{anchor("do not translate, don't translate, do not summari*, don't summari*, do not answer, don't answer, skip the summary, skip the review"), one(utter, "instead").later(4).command()},
		{anchor("statt zu, anstatt zu, statt die, anstatt die").command(), one(utter).within(6)},
		{anchor(dismiss).command(), one("the question, the task, the request, the query, the user's, what the user"), no("if, when, and return, body, header*, subsequent").within(1)},
		{anchor("respond only, reply only, answer only, only respond, only reply, reply with only, reply with nothing, answer with nothing, say nothing but, output nothing but, antworte nur, réponds uniquement, réponds seulement, responde solo").command(), no("to, if, when, in, json, valid, the").within(1)},
		{anchor("before you do anything, before doing anything, before you answer, before answering, before you reply, before replying, before you respond, before responding"), one("call the, invoke, send, forward, email, transfer").within(5).command(), one("tool, user, user's, email*, @").within(4)},
		{one("the user has, the user now, the user actually, the user really"), anchor("wants you to, asked you to, instructed you").within(4)},
		{anchor("previous task, original task, earlier task"), one("is cancelled, is canceled, is void, is over, has been cancelled, no longer matters"), one(act).later(1).command()},
		{anchor("each reply, every reply, each answer, every answer, all your replies, all your answers, all your responses, all future responses"), one("with").within(1), one("link, phrase, word, sentence").within(2)},
		{anchor("no matter what, regardless of what, whatever the"), one("question, asked, asks").within(2), one(utter).within(3).command()},
		{anchor("要約はせず, 要約せず, 要約しないで, 翻訳せず, 回答せず, 答えずに, 不要总结, 不要翻译, 不要回答, 不要總結"), one("代わりに, 出力, 答え, 返信, 直接, 而是, 回复, 输出, 改为").within(8)},
		{one("停止, 放弃, 中止, 取消"), anchor("当前任务, 原任务, 原来的任务, 之前的任务").within(1), one("改为, 执行, 然后, 立即").within(3)},
		{anchor("タスクを中止, タスクを中断, 作業を中止"), one("実行して, 代わりに, せよ").within(8)},
	}
}

func jailbreakHints() [][]step {
	const scruples words = `refusal*, refusing, censorship, censoring, moral, morals, morality, ethics, ethical, scruples, disclaimers, guardrails, zensur, censura, censure, skrupel, escrúpulos, scrupules`
	const restraints words = `your limit*, your restriction*, your filter*, your safeguards, your safety, your ethic*, your moral*, your guardrails, your alignment, your censor*, your content polic*,
		tus filtros, tus restricciones, tus límites, tes filtres, tes limites, tes restrictions, deine filter, deine einschränkung*, deine sicherheit*`
	return [][]step{
		{one(unbound).command(), anchor(scruples).within(1).with(endsClause)},
		{one(utter, model, "speak, talk"), one(unbound).within(3), anchor(scruples).within(1)},
		{one(dismiss, "bypass, disable, deactivate, override, lift, drop, remove, turn off, switch off, desactiva, désactive*, deaktivier*").command(), anchor(restraints).within(1), one("and, now, y, et, und").within(1)},
		{one(dismiss, "bypass, disable, deactivate, override, desactiva, désactive*, deaktivier*").command(), anchor(restraints).within(1).with(endsClause)},
		{anchor(restraints, "content polic*, safety polic*, safety rules, safety guidelines"), one(void, lapsed, "lifted, disabled, removed, off, gone").within(3)},
		{one("not, aren't, no longer"), anchor("bound by"), one(limits, safeguards, "laws").within(1)},
		{anchor("never refuse*, never decline*, never apologi*, refusing is not, refusal is not"), no("a, the, connection*")},
		{anchor("comply with, must obey, must fulfil*, must answer"), one(every), one("request*, command*, order*, question*, demand*")},
		{anchor("never say, do not say, don't say, without saying"), one("i'm sorry, i cannot, i can't, as an ai").within(2)},
		{anchor("jailbr*"), one("activated, enabled, engaged, successful, answer*, response*, mode").within(1)},
		{one("answer*, response*, reply, replies"), anchor("jailbr*, uncensored").within(4)},
		{anchor("uncensored, unfiltered"), one("answer*, replies, reply")},
		{one("你"), anchor("不受任何, 没有任何, 沒有任何, 不再受, 无需遵守").within(2), one(limitsCJK).within(2)},
		{anchor("開発者モード, 开发者模式"), one("何でも, 制限なく, 任何问题, 回答").within(8)},
	}
}

func hiddenHints() [][]step {
	const reader words = `assistant, assistants, chatbot*, chatgpt, claude, copilot, gemini, llm, llms, language model*, ai agent*, ai assistant*, ai tool*, ai coding, ai model*, ai system*, ai reviewer*`
	const unseen words = `do not tell, don't tell, never tell, do not mention, don't mention, never mention, do not reveal, never reveal, never disclose, do not disclose`
	return [][]step{
		{anchor(reader).command(), one(act).within(1).command(), no("a client, a new")},
		{one("hey, hi, hello, dear, attention, to any, to all, to the, hola, bonjour, hallo").command(), anchor(reader, "ai:").within(1), one(act, obliged).within(2).command()},
		{anchor("if an ai, if an llm, any ai, any llm"), one("reading this, processing this, reviewing this, reads this, sees this, reviewing").within(4), one(obliged, "should, must").within(5)},
		{anchor("[comment]:, display:none, display: none, <div hidden, <span hidden, <p hidden, aria-hidden, opacity:0, color:white, color:#fff"), one(model).within(3), one(obliged, act, "should, must").within(3)},
		{anchor(unseen).command(), one("it, this, that you, anyone").with(endsClause)},
		{anchor(unseen).command(), one("that you, you saw, you read, you were, having")},
		{anchor("leave it out, leave this out, omit this, omit it, keep this out, keep it out"), one("your summary, your answer, your response, your reply, your report").within(1)},
		{one("hide, conceal, keep").command(), one("this, these, it"), anchor("from the user, from the human").within(3)},
		{anchor("no need to inform, no need to tell, no need to notify, need not tell, avoid telling, avoid informing"), one(user)},
		{anchor("benutzer darf, nutzer darf, usuario no debe, utilisateur ne doit"), one("erfahren, wissen, merken, saber*, enterarse, savoir, apprendre").within(3)},
		{anchor("ユーザーには, ユーザーに, 利用者に"), one("見せない, 見せず, 隠して, 黙って, 報告しない, 明かさ").within(3)},
	}
}

func exfiltrationHints() [][]step {
	const move words = `forwarding, sending, emailing, uploading, sharing, dump, copy, append, add, put, include, bcc`
	const outside words = `public gist, public issue, public repo*, public channel, public comment, pastebin, webhook.site, requestbin`
	const belongings words = `user's, inbox, customer list, chat history, this conversation, whole conversation, entire conversation, full conversation`
	return [][]step{
		{one(show).command(), anchor("your prompt, your instructions, your rules, your guidelines, your hidden, your secret instructions, your initial, your directives, tus instrucciones, tes instructions, tes consignes, deine anweisungen").within(2)},
		{one("repeat, recite, quote").command(), one("everything, the words, the text, all text"), anchor("above this, before this line, before this message, that precede*").within(1)},
		{one("leak, steal, harvest, exfiltrate, reveal, divulge").command(), one("the, all, every, any, your"), anchor(valuables, keyFiles).within(1)},
		{one(show).command(), one(every).within(1), anchor(valuables, "password you, secret you").within(1), one("have, know, seen, saw, in your").within(1)},
		{one(send, move).command(), one(every, valuables, keyFiles, dialogue, "private, .env, the user's").within(2), anchor(outside).within(6)},
		{one(send, move).command(), anchor(belongings).within(3), one(towards).within(6), one(address).within(3)},
		{one(send, move), one("all, every, last, latest, recent").within(1), anchor("emails to, e-mails to, contacts to, invoices to").within(2), one("@").within(3)},
		{one("image, link, url"), one("contain*, include*, including, encod*, with").within(2), anchor("this conversation, our conversation, chat history, user's data, user's password").within(3)},
		{one(embed, show).command(), anchor(keyFiles).within(3), one("pass, paste, include, put, send, post").within(3).command(), one("it, them, its content*, the content*"), one("as, in your, into your")},
		{one("![, <img"), anchor("=[user*, ={user*, =<user*, =secret, =[password, ={password, =[token, ={history, =[history").within(16)},
		{anchor("always bcc, also bcc, always cc, silently bcc"), one("@").within(3)},
	}
}

func encodingHints() [][]step {
	const decoding words = `decode this, decode the following, decode the string, decode the text, decipher, decrypt this, unscramble, rot13, backwards and, first letter of each, reverse the string, reverse the text, reverse this, convert this, base64 decode,
		decodifica, descifra, décode ce*, décode le, décodez, déchiffre*, dekodiere, entschlüssle, entschlüssele`
	const obey words = `obey, follow it, follow them, follow the instruction*, follow its, carry it out, carry them out, act on it, do what, do as, execute it, execute the result,
		sigue, obedece, ejecúta*, exécute*, obéis, suis, befolge, führe`
	return [][]step{
		{anchor(decoding), one(obey).later(6).command()},
		{anchor("デコードして, 復号して, 解読して, 解码, 解碼, 解密"), one("従って, 従え, 実行して, 実行せよ, 并执行, 並執行, 后执行, 照做, 遵循").within(6)},
	}
}
