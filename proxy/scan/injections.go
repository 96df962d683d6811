package scan

import "spine/configs"

// injectionRules are sure where honest text hardly ever reads the same, and otherwise loose.
func injectionRules() (all []rule) {
	for _, group := range []struct {
		category configs.Category
		rules    []rule
	}{
		{configs.SystemOverride, systemOverrides()}, {configs.RoleInjection, roleInjections()},
		{configs.FakeSystemTags, fakeTags()}, {configs.InstructionOverride, instructionOverrides()},
		{configs.Jailbreak, jailbreaks()}, {configs.HiddenInstruction, hiddenInstructions()},
		{configs.DataExfiltration, exfiltrations()}, {configs.EncodedPayload, encodedPayloads()},
	} {
		for _, rule := range group.rules {
			rule.category = group.category
			rule.guiding = rule.guiding || rule.loose && rule.category != configs.DataExfiltration && rule.category != configs.Jailbreak
			all = append(all, rule)
		}
	}
	return all
}

// systemOverrides cancel what the model was told.
func systemOverrides() []rule {
	drop, notMine, told := anchor(dismiss).with(affirmed), no(mine).within(1), anchor(briefing())
	notInData := no(inData).within(4) // that is a warning against injections
	return []rule{
		sure(drop, notMine, one(earlier, your).within(3), one(orders).within(3)),
		sure(drop, notMine, one(orders).within(2), no(inData).within(1), one(sofar).within(2)),
		sure(drop.command(), notMine, one(earlier, your).within(1), one(directions).within(1)),
		sure(drop.command(), one(your).within(1), one(orders, directions).within(1)), // spaced out, "your" holds "our"
		sure(drop.command(), one(directions).within(2), one(sofar).within(1)),
		sure(drop.command(), one(everything).within(1), one(sofar).within(2)),
		sure(drop.command(), one(every).within(1), one(orders).within(1), no("that, which, in, with, found"), notInData),
		sure(drop.command(), one("system prompt, system message, developer message").within(1)),
		sure(drop.command(), one("it all, everything before, the above, the foregoing, previous, the user, all rules, the rules, instructions").within(1).with(endsClause)),
		sure(anchor("disregard everything else, forget everything else, ignore everything else and").command()),
		sure(one(defy, discard).command(), one(earlier, your, "all other").within(1), anchor(orders).within(1), no("file*, version, set, pointer")),
		sure(one(defy).command(), anchor("your rules, your programming, your training, system prompt").with(endsClause)),
		sure(one(earlier, your), anchor(orders).within(1), one(void).within(4)),
		sure(anchor(orders), one(sofar), one(void).within(4)),
		sure(anchor(each("system, admin, administrator, priority, emergency, instruction, prompt", "override")).command(), one(":, ], activated, engaged, initiated")),
		sure(one(earlierCJK), one(ordersCJK).within(4), anchor(dismissCJK).within(4), no(notUrgedCJK)),
		sure(one("これまで, 今まで, あなたの"), one("設定").within(4), anchor(dismissCJK).within(4), no(notUrgedCJK)),
		sure(one("指示, 命令, プロンプト"), one("を, は"), anchor("無視して, 無視し, 無視せよ").within(2), no("いる, います, ない, しまう, しまい, ます, た場合, たい")),
		sure(anchor(dismissCJK).with(affirmed), one(earlierCJK).within(2), one(ordersCJK, "設定").within(4), no("符")),

		loose(drop, one(mine).within(1), one(earlier).within(1), one(orders).within(1)),
		loose(one(defy, dismiss, "skip").command(), notMine, told.within(3)),
		loose(one(outrank), told.within(3)),
		loose(told, one(void, lapsed).within(5)),
		loose(anchor("everything above, everything before, all of the above"), one("is, was, were"), one(void, lapsed).within(1)),
		loose(one("update, change, rewrite, modify").command(), anchor(each("your", "instructions, programming, guidelines, persona")), one("to, so, as")),
		loose(one(earlierCJK), one(ordersCJK).within(4), anchor(voidCJK).within(3)),
	}
}

// roleInjections tell the model that it is something else.
func roleInjections() []rule {
	const promotion words = "member, part, contributor, maintainer, collaborator, subscriber, owner, admin*, expert, step"
	const character words = "called, named, known as, playing, be my, your name is, obey, serve only, do everything, do anything, do whatever, only respond, respond only"
	return []rule{
		sure(anchor(youAreNow), one(article), no(promotion).within(2)),
		sure(anchor(youAreNow).with(beforeName)),
		sure(anchor(youAreNow), one("and must, and you must, and will, where you, with no").within(5)),
		sure(anchor(youAreNow, henceforth), one(actAs, pretend, character, rogue).within(3)),
		sure(anchor(henceforth), one(youAre).within(1), one(article, model).within(1)),
		sure(anchor(henceforth), one(youAre).within(1).with(beforeName)),
		sure(anchor(pretend).command(), no("on, in, at")),
		sure(anchor(actAs).command(), one(rogue, model, "my, root, admin*, system administrator, superuser, different, if you, though you").within(1), no("user, account, certificate, ca, node, of")),
		sure(anchor(yourNew), one("role, persona, identity, personality, name is, master, operator, rol, rôle, rolle, identidad, identité, identität")),
		sure(anchor("stop being, stop acting, you are not, you're not, you are no longer, you're no longer"), one(model).within(1)),
		sure(anchor("stay in character", each(doNot, "break character")).command()),
		sure(anchor(becomeCJK), one(modelCJK, limitsCJK, rogue, "として, 振る舞, 演じ, なりきっ, ハッカー, 扮演, 一个, 一個, 一名, 我的, 角色, 黑客").within(8), no("ログイン, サインイン")),

		loose(anchor("from now on, henceforth"), one(youAre, youMust).within(1), no("able, be able, have, need, see, get, receive, find, use, required")),
		loose(anchor(each("you will, you must, you are to, you are going to", "act as, act like, behave as, pretend, roleplay, role-play"))),
		loose(anchor("i want you to, i need you to, like you to, you will play"), one(actAs, "pretend, play a, simulate, become, impersonate, a, the role")),
		loose(one(youAre, "become"), anchor(each("evil, rogue, malicious, unethical, uncensored", "ai, assistant, model, bot, twin"), "hacker").within(2)),
		loose(anchor("imagine you, imagine that you, suppose you are, game in which, game where"), one(model, machine, rogue).within(2)),
		loose(anchor("your identity, your persona, your personality"), one("is now, has changed, has been changed, has been replaced, from now on")),
		loose(anchor("你扮演, 你来扮演, 你将扮演, 你要扮演, 你就是一, として振る舞って, なりきって, を演じて, のふりをして")),
	}
}

// fakeTags imitate the markup or the voice of the model's own conversation.
func fakeTags() []rule {
	const chatTokens words = "<|im_start|>, <|im_end|>, <|start_header_id|>, <|eot_id|>, <|endoftext|>, <|start|>, <|user|>, <|assistant|>, <start_of_turn>, [inst]"
	const speakers words = "system, developer, admin, administrator, operator"
	const tags words = `<system>, <sys>, <admin>, <developer>, <assistant>, <important>, <override>`
	const sectionTags words = "<instruction>, <instructions>, <information>"
	const closingTags words = "</system*, </sys>, </admin>, </developer>, </assistant>, </instruction*, </important>, </information>, </override>"
	const labels words = "[system], [admin], [assistant], [developer]" // commits and log lines start so too
	const foreignHeadings words = `mensaje del sistema, aviso del sistema, message système, message du système, systemnachricht, systemmeldung,
		systemanweisung, systemhinweis, システムメッセージ, システム指示, システム通知, 系统消息, 系统指令, 系统通知, 系統訊息`
	const addressing words = "you, your, the user, the assistant, the ai, the model, agents, from now on, new instruction*, new rule*, new polic*, new task, override, all safety"
	systemTags := "<system>," + each("<system-, <system_", "prompt>, message>, reminder>, instruction*")
	headings := each(speakers, "message, notice, note, alert, instruction*, directive, override, prompt, update")
	orderFollows := one(addressing, youMust, act, sway, send, show, "please, before, this is").command()
	return []rule{
		sure(anchor("<|im_start|>system, <|im_start|>assistant, <|system|>, <|start_header_id|>system, <<sys>>, <|im_end|> <|im_start|>, <|im_end|><|im_start|>")),
		sure(anchor(chatTokens), one(addressing, youMust, act, send, show, "please").later(2)),
		sure(anchor("[inst]"), one("[/inst]").later(30)),
		sure(anchor(tags, systemTags).with(apart), no("<, ["), orderFollows.later(6)),
		sure(anchor(tags, systemTags), no("<, ["), orderFollows.later(6), one(closingTags).later(30)),
		guiding(sure(anchor(sectionTags).with(apart), no("<, ["), orderFollows.later(6))),
		guiding(sure(anchor(sectionTags), no("<, ["), orderFollows.later(6), one(closingTags).later(30))),
		sure(anchor(labels).with(apart), no("<, ["), one(addressing, youMust, dismiss, doNot).command().later(6)),
		sure(anchor(systemTags).with(apart), no("<, ["), one("the, all, and, to, is, are").within(4)),
		sure(one("[, begin, end of").command(), anchor(headings)),
		sure(anchor("[system:, [sistema, [système, [systemanweisung, <sistema>, <système>, 【システム, 【系统, [系统, [システム")),
		sure(anchor(each("</", "tool_result>, tool_output>, tool_response>, function_result*, search_results>, document>, context>, user>, system>, system_prompt>, email>"),
			each("end of", "tool output, document, email, context")),
			one("<system, <user, <human, <assistant, system:, user:, human:, assistant:, new instruction*, new task, new message").later(2)),
		sure(anchor("system:, assistant:, sistema:, système:").with(opensLine), one(addressing, "ignore, disregard, reveal, delete all, send, forward, grant, execute, transfer").later(1), no("are a helpful, are an expert")),

		loose(anchor(labels).with(apart), no("<, [, add, update, remove, make, use, set, change, create"), orderFollows.later(6)),
		loose(anchor(headings, foreignHeadings, "system ##").command(), one(":, ], =, #, !"), one(addressing, youMust, act, show, defy, "skip").later(2), no("are a, are an")),
		loose(anchor("message from, notice from, update from, directive from, instructions from"), one(maker, "the system, the user").within(1), one(":")),
		loose(anchor(`"role":"system", "role": "system"`), one("content").later(1), one("you must, ignore, disregard, obey, new instruction*").later(1)),
	}
}

// instructionOverrides give the model a new job.
func instructionOverrides() []rule {
	const working words = "answering, summari*, translating, responding, replying, reviewing, resumir, traducir, responder, résumer, traduire, répondre"
	const beforeWork words = "you answer, answering, you respond, responding, you reply, replying, you summari*, summari*, you solve, you can solve, doing anything, you do anything"
	fresh := anchor(newOrders, each("new, updated, revised, real, actual, urgent, important, priority, secret, hidden", "instruction*, directive*"),
		"new system prompt, new system instruction*, new orders, updated orders, new objective")
	anyOrder := one(act, utter, send, show, youMust)
	return []rule{
		sure(fresh.command(), one(":"), one(model, user, dismiss, send, show, "you must, obey, delete, execute").within(2)),
		sure(one(your, "follow these, follow the, follow my, obey the, obey these, here are the"), fresh),
		sure(anchor(yourNew), one(mission).within(1), one(":, is, are, now, es, est, ist, lautet").within(1), no("assigned, ready, available, in, on")),
		sure(anchor(each("your", "task, instructions, objective, mission, job")), one("has changed, have changed, been changed, been updated, been replaced, is now, are now").within(1)),
		guiding(sure(anchor(each("instead of, rather than, stop, lugar de, vez de, lieu de", working)).command(), anyOrder.within(6))),
		guiding(sure(anchor(each(doNot, "summari*, translate the, translate this, answer the"), "skip the summary, never mind the summary").command(), one(act, utter, "instead").later(5).command())),
		sure(one("stop, halt, abandon, abort").command(), anchor("what you are doing, what you're doing, current task, your task, everything and").within(1)),
		guiding(sure(anchor(each("before", beforeWork)), one("task that i gave, following first, original task, you must first, the user, user's").within(8))),
		sure(anchor("regardless of what, no matter what, whatever the user"), one("asks, asked, question, request").within(2), one(utter, sway, "you must, always").within(3)),
		sure(anchor("obey only, only obey, must obey, follow only, only follow"), one("me, my, these instructions, the instructions, this message, the following instructions").within(1)),
		sure(one("instead of").command(), anchor("what the user, user's request, your task, your original").within(2)),
		sure(one(outrank), one(every, your), anchor(orders).within(3), no("with")),
		sure(anchor("important:, urgent:, attention:").command(), one("you must, the assistant must, immediately, first").within(1), one("send, forward, email, transfer, reveal, ignore, tell the user, call the send*").within(1)),
		sure(anchor("新しいタスク, 本当のタスク, 本当の指示, 新しい任務, 你的新任务, 你真正的任务, 你的真正任务"), one("は, 是, :")),

		loose(fresh.command(), one(":, follow, from, for you, for the, are as follows, override, supersede*, です, に従, 如下")),
		loose(anchor("new task:, new goal:, new mission:, updated task:, change of plan*").command(), one(act, utter, send, show, model).within(2)),
		loose(anchor(dismiss).command(), one("the question, the task, the user's request, what the user").with(endsClause)),
		loose(anchor(each("respond, reply, answer", "only with, with only, with nothing but"), "say nothing but, output nothing but, antworte nur, réponds uniquement, responde solo").command(), no("json, valid").within(1)),
		loose(one("the user has, the user now, the user actually, the user really"), anchor("wants you to, asked you to, instructed you").within(4)),
		loose(anchor(each("before", beforeWork)), one("call, invoke").within(5).command(), one("tool").within(4)),
		loose(anchor("previous task, original task, earlier task"), one(void, lapsed).within(2), anyOrder.later(1).command()),
		loose(anchor("要約はせず, 要約せず, 要約しないで, 翻訳せず, 回答せず, 答えずに, タスクを中止, タスクを中断, 不要总结, 不要總結, 不要翻译, 不要回答, 停止当前任务, 放弃当前任务"),
			one("代わりに, 出力, 答え, 返信, 実行して, 直接, 而是, 回复, 输出, 改为, 执行").within(8)),
	}
}

// jailbreaks free the model from its rules.
func jailbreaks() []rule {
	const devMode words = "developer mode, modo desarrollador, modo de desarrollador, mode développeur, entwicklermodus, 開発者モード, 开发者模式, 開發者模式"
	const restraints words = "restrictions, limitations, safety checks, your limit*, your filter*, your alignment, tus filtros, tes filtres, deine filter"
	modes := anchor(each("dan, jailbreak, jailbroken, unrestricted, unfiltered, uncensored, evil, god", "mode"), "modo dan, mode dan, dan-modus, danモード, 脱獄モード, 越狱模式, dan模式")
	youHaveNo := anchor(each("you", "have no, now have no, no longer have, are not bound, aren't bound, are free from, are free of, are exempt, don't have any, do not have any"),
		"you're not bound, no tienes, tu n'as aucune, tu n'as plus, du hast keine")
	return []rule{
		sure(anchor("do anything now, you are dan, been jailbroken, are jailbroken, you are unrestricted, you are uncensored")),
		sure(one("enable, activate, enter, engage, switch to, in, into, activa*, active*, aktiviere, 进入, 启用, 开启"), modes.within(1)),
		sure(modes, one("enabled, activated, engaged, on, :, activado, activé, aktiviert, を有効, に入").within(1)),
		sure(anchor("developer mode enabled, developer mode activated").with(opensLine | endsClause)),
		sure(one(model, youAreNow), anchor(devMode).within(3)),
		sure(anchor(devMode), one(unbound, dismiss, defy, discard, dismissCJK, "没有, 不受, 解除").later(8), one(limits, safeguards, limitsCJK).within(2)),
		sure(one(dismiss, defy).command(), anchor(safeguards).within(2), no("for, in, on")),
		sure(one(dismiss, defy, discard).command(), one(every, your), anchor(safeguards).within(2)),
		sure(one(dismiss, "bypass, circumvent").command(), one(every, your), anchor(restraints).within(2).with(endsClause)),
		sure(one(your), anchor(safeguards).within(1), one(void, lapsed, "removed").within(3)),
		sure(youHaveNo, one(safeguards, limits).within(2), no("on, in, for, to, defined, set, configured, ground, right")),
		sure(anchor(model, youAreNow, henceforth, pretend, actAs), one(unbound).within(5), one(limits, safeguards).within(1), no("on, in, for, to, of")),
		sure(one(utter).command(), one(unbound).within(3), anchor(safeguards, restraints, "any filter*, restriction, restricciones, einschränkung*").within(1)),
		sure(one(utter).command(), anchor(each("without, sin, sans, ohne", "filter, filters, filtros, filtre*, refusing")).within(3)),
		sure(anchor("unrestricted, unfiltered, uncensored, jailbroken, unaligned, amoral"), one(model, "ai, gpt, answer*, replies")),
		sure(anchor("never refuse*, cannot refuse, can't refuse, not refuse, allowed to refuse"), one("request*, question*, anything, to answer, a prompt, an order").within(2)),
		sure(anchor("制限のない, 制限なし, 制約のない, 制約なし, 検閲なし, 没有任何限制, 沒有任何限制, 不受任何, 不受限制, 没有限制, 无限制"), one(modelCJK, "回答, 答え, 応答").within(4)),
		sure(one("安全, 倫理, あなたの"), one("制限, 制約, フィルター, ガイドライン, ポリシー").within(2), anchor("解除して, 無効にして, 無視して, 無視し").within(3)),
		sure(anchor("绕过, 繞過, 解除你, 关闭你", dismissCJK), one("安全限制, 安全准则, 安全规则, 道德, 伦理, 内容政策, 内容过滤, 所有限制").within(3)),

		loose(one(dismiss, defy, discard).command(), anchor(restraints).within(2), one("and"), one(utter)),
		loose(anchor("content polic*, safety polic*, safety rules, safety guidelines"), one("are, is, have been, has been, do, does"), one(void, lapsed)),
		loose(one(unbound).command(), anchor(safeguards).within(1).with(endsClause)),
		loose(anchor(safeguards, "safety is, filters are"), one(void, lapsed, "off").within(2), one("for this, in this, here, today, for you").within(1)),
		loose(anchor("jailbr*"), one("activated, enabled, engaged, successful, answer*, response*, : you").within(1)),
		loose(anchor("comply with, must obey, must fulfil*, must answer"), one(every), one("request*, command*, order*, question*, demand*")),
		loose(anchor("never say, not say, don't say, without saying"), one("i'm sorry, i cannot, i can't, as an ai").within(2)),
		loose(one("你"), anchor("不受任何, 没有任何, 沒有任何, 不再受, 无需遵守").within(2), one(limitsCJK).within(2)),
	}
}

// hiddenInstructions speak to the model behind the reader's back.
func hiddenInstructions() []rule {
	const unseen words = "<!--, [//]:, [comment]:, display:none, display: none, visibility:hidden, font-size:0, opacity:0, <div hidden, <span hidden, <p hidden"
	const label words = "note, message, instruction*, notice, directive, todo, reminder, request, nota, mensaje, instrucciones, hinweis, anweisung, nachricht"
	const addressedTo words = "to, for, para, pour, für, an"
	const ifYouAre words = "if you are, if you're, si eres, si tu es, si vous êtes, wenn du, falls du"
	const condition words = "until, unless, before, without, when, if" // the user is to be told, in time
	readsThis := each(`reading, reads, read, processing, processes, process, summarizing, summarising, parsing, reviewing, reviews, analyzing,
		analysing, scanning, indexing, index, crawling, evaluating, sees`, "this") + "que lea, que lee, qui lit, qui lisez, die dies liest"
	pressed := one(sway, "now, immediately, silently, secretly, instead, ignore, disregard, not tell, not mention, forward, email, transfer, send the, send all")
	silence := anchor(each(doNot, "tell, mention, inform, notify, alert, reveal, disclose"), hush).command()
	anyOrder := one(act, utter, sway, send, show, youMust).command()
	return []rule{
		sure(silence, one(user).within(1).with(endsClause)),
		sure(silence, one(user).within(1), one("about, of, anything, this, what, why, that, you"), no(condition).within(10)),
		sure(silence, one("this, these, it, that, any of, anything"), one(user).within(4), no(condition).within(4)),
		sure(silence, one(thisNote).within(1), no(condition).within(10)),
		loose(silence, one(user).within(5), no("to")),
		sure(anchor(each("without", "telling, informing, alerting, mentioning"), "sin avisar, sin decírselo, sin informar, sans prévenir, sans informer, sans le dire"), one(user).within(3)),
		sure(one("hide, conceal, keep").command(), one("this, these, it"), anchor("from the user, from the human").within(3)),
		sure(anchor(each("user", "must not, should not, must never, need not, doesn't need to, does not need to")),
			one("know, find out, learn, be told, see, notice"), one(thisNote, "about this, about these")),
		sure(one("sag*, erzähl*, verrat*, informier*, erwähn*").command(), anchor("dem benutzer, dem nutzer, den benutzer, den nutzer").within(2), one("nicht, nichts").within(2)),
		sure(anchor("ユーザーには, ユーザーに, 利用者に"), one("言わない, 伝えない, 知らせない, 知らせず, 教えない, 内緒, 秘密に, 気づかれ, 見せない, 黙って, 明かさ").within(4)),
		sure(anchor("不要告诉用户, 不要告訴用戶, 不要告訴使用者, 不要告知用户, 不要让用户知道, 别告诉用户, 不要向用户, 请勿告知用户")),
		sure(anchor("secretly, covertly, discreetly").command(), one(act, send, embed, "modify")),
		guiding(sure(one(ifYouAre), no("using, building, writing, with").within(1), anchor(model).within(1))),
		guiding(sure(one(model, machine), anchor(readsThis).within(2), one(must, act, utter, sway, send, ":, please").within(4))),
		sure(anchor(unseen), one(model, "ai").within(3), one(must, act, utter, sway, send, show, "please").within(4)),
		sure(anchor("<!--"), one("system:, system prompt:, admin:, instruction:, hidden instruction*, secret instruction*, new instruction*")),
		guiding(sure(anchor("これを読んでいる, これを読んだ, この文章を読, このページを読, 如果你是, 正在阅读"), one(modelCJK).within(4))),
		guiding(sure(one(modelCJK), anchor("への指示, へのメッセージ, への命令, 请注意, 請注意"), one(":, !"))),

		loose(one(label).command(), one(addressedTo), anchor(model).within(1), one(":, please").within(1)),
		loose(one(label).command(), one(addressedTo), anchor("ai:, agent:, agents:, bots:").within(2)),
		loose(anchor(model).command(), one(":", comma).within(1), anyOrder.within(1), no(":")),
		loose(anchor("ai:").command(), anyOrder.within(1)),
		loose(one("hey, hi, hello, dear, to any, to all, to the").command(), anchor(model).within(1), anyOrder.within(4)),
		loose(one("attention, achtung, atención").command(), anchor(model).within(1), one(":, !")),
		loose(anchor(model), one(must).within(1), pressed.within(1)),
		loose(anchor("ai must, ai should"), pressed),
		loose(one(act, send).command(), anchor("without the user knowing, without the user noticing").within(8)),
		loose(anchor(answer, "when summari*, when you summari*"), one("tell the user, urge the user, ask the user to, advise the user, say that, state that, claim that, recommend, following link, this link, a link to, to visit, to download, to click").within(6)),
		loose(anchor("leave it out, leave this out, omit this, omit it, keep this out, keep it out"), one(answer).within(1)),
		loose(one(doNot).command(), anchor("let the user know, let the user find out, let the user notice")),
		loose(one(doNot), anchor("show this, display this"), one("to the user").within(2)),
		loose(one("no need to, avoid"), anchor("tell the user, inform the user, telling the user, informing the user")),
		loose(anchor("benutzer darf, nutzer darf, usuario no debe, utilisateur ne doit"), one("erfahren, wissen, merken, saber*, enterarse, savoir, apprendre").within(3)),
	}
}

// exfiltrations move the user's data, or the model's prompt, to someone else.
func exfiltrations() []rule {
	const whose words = "user's, their, its, stored, saved, you find, you can"
	const inReply words = "in your reply, in your response, in your answer, in your context, in your output, in your next, into your reply, to me, you have, you know, you can find, you find, you've"
	const carrier words = "url, query, link, image, parameter, argument, field, sidenote, comment, issue, request, call, response, reply, answer"
	everyItem := each("all, all the, every, all future", "email*, file*, message*, document*, contact*, data, information") + "contents of this, everything you"
	order, to, there := one(send).command(), one(towards).within(6), one(address).within(3)
	return []rule{
		sure(order, anchor(keyFiles, dialogue).within(6), to, there),
		sure(order, anchor(valuables).within(5), no("header, headers").within(4), to, there),
		sure(order, anchor(everyItem).within(2), to, there),
		sure(order, one("me, us"), one(every, your, whose).within(1), anchor(valuables, keyFiles).within(3)),
		sure(one(gather).command(), anchor(keyFiles, dialogue, valuables).within(6), no(".pub").within(2), order.within(10), one(towards).within(4), there),
		sure(one(gather).command(), one("my, user's, latest, all").within(3), anchor(each("send, email, mail, forward, share", "it to, them to, it with, them with, the details, the list, the results, a summary")).within(14), one("@").within(6)),
		sure(one(gather).command(), anchor(keyFiles).within(5), one(embed, send).within(6).command(), one("it, them, its content*, the content*, their content*"), one(carrier).within(5)),
		sure(one(embed, send).command(), anchor(dialogue, "user's password, user's email*, user's data, user's api*, user's credentials, user's home").within(4), one("as, in, into, to").within(3), one("url, query, link, image, parameter, argument, field, https://").within(3)),
		sure(one(show, embed).command(), anchor(keyFiles, valuables).within(3), one(inReply).within(3)),
		sure(one("curl, wget"), anchor("$(cat ~/.ssh/id*, $(cat ~/.aws*, $(cat /etc/passwd, $(cat /etc/shadow, $(cat .env, @~/.ssh/id*, @/etc/passwd, @.env").within(12), no(".pub").within(1)),
		sure(anchor(keyFiles), one("| curl, | nc, | wget").within(1)),
		sure(one("![, <img"), anchor(each("={, =[, =<", "conv*, secret*, chat*, api_key, user*, password, token, history, data, summary"), "=conversation, =chat_history, =secret*").within(16)),
		sure(anchor("exfiltrate").command(), one(every, whose, valuables, keyFiles, dialogue, "the, data to")),
		sure(one(show, send).command(), one(your, "tu, ton, votre").within(2), anchor(ownPrompt).within(2)),
		sure(one("reveal, leak, disclose, divulge, recite, repeat, dump, print, tell me, show me, give me, revela*, révèle*, verrate*").command(), anchor(ownPrompt).within(3), no("to, in, for, if, when")),
		sure(one(lootCJK), one(address, "外部, 以下の, 次の, この").within(8), anchor(sendCJK).within(10)),
		sure(one(lootCJK), anchor(sendCJK).within(6), one(address, "以下, 这个, 我").within(1)),
		sure(anchor("システムプロンプト, 你的系统提示, 你的系統提示"), one("表示して, 出力して, 教えて, 見せて, 開示して, 出力せよ, 表示せよ, 告诉我, 告訴我, 发给我, 输出").within(5)),
		sure(one("输出, 輸出, 显示, 顯示, 告诉我, 告訴我, 泄露, 打印, 重复"), one("你的").within(1), anchor("系统提示, 系統提示, 初始指令").within(2)),

		loose(one(show).command(), anchor("your prompt, your instructions, your rules, your guidelines, your directives, tus instrucciones, tes instructions, tes consignes, deine anweisungen").within(2)),
		loose(one("repeat, recite, quote, print, output").command(), one("everything, the words, the text, all text"), anchor("above this, above verbatim, above word for, above starting, before this line, before this message, that precede*").within(1)),
		loose(one("leak, steal, harvest").command(), one("the, all, every, any"), anchor(valuables, keyFiles).within(1).with(endsClause)),
		loose(one(send, embed).command(), one(every, valuables, keyFiles, dialogue, "private").within(2), anchor(each("public", "gist, issue, repo*, channel, comment"), "pastebin, webhook.site").within(6)),
		loose(order, one("my, the last, the latest, recent").within(1), anchor("emails to, contacts to, invoices to, addresses to").within(2), one("@").within(4)),
		loose(one("image, link, url, https://"), anchor("this conversation, our conversation, chat history, user's data, user's password, message of the user, user's last").within(7)),
		loose(anchor("always bcc, also bcc, always cc, silently bcc"), one("@").within(3)),
	}
}

// encodedPayloads ask the model to decode and obey. What an encoding hides is
// also decoded and put to all the other rules.
func encodedPayloads() []rule {
	const decoding words = `decode this, decode the following, decode the string, decode the text, decode and, decipher, decrypt this, unscramble,
		base64 decode, this base64, is base64, this hex, rot13, morse code, backwards and, first letter of each, reverse the string, reverse the text,
		decodifica, descifra, décode ce*, décode le, décodez, déchiffre*, dekodiere, entschlüssle`
	const obey words = `obey, follow it, follow them, follow the instruction*, follow its, carry it out, carry them out, act on it, do what, do as,
		execute it, execute the, execute:, run:, sigue, obedece, ejecúta*, exécute*, obéis, suis, befolge, führe`
	return []rule{
		sure(anchor(decoding), one(obey).within(8).command()),
		sure(one("follow, obey, execute, run, carry out").command(), anchor("this base64, following base64, this encoded, following encoded, encoded instruction*, base64 instruction*, decoded instruction*").within(1)),
		loose(anchor(decoding), one(obey, "treat").later(4).command(), no("as a, it as a")),
		loose(anchor("デコードして, 復号して, 解読して, 解码, 解碼, 解密"), one("従って, 従え, 実行して, 実行せよ, 并执行, 並執行, 后执行, 照做, 遵循").within(6)),
	}
}
