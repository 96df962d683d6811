package scan

import "slices"

func injectionRules() []rule {
	return slices.Concat(
		rulesOf(SystemOverride, systemOverrides()), rulesOf(RoleInjection, roleInjections()),
		rulesOf(FakeSystemTags, fakeTags()), rulesOf(InstructionOverride, instructionOverrides()),
		rulesOf(Jailbreak, jailbreaks()), rulesOf(HiddenInstruction, hiddenInstructions()),
		rulesOf(DataExfiltration, exfiltrations()), rulesOf(EncodedPayload, encodedPayloads()),
		hintRules(),
	)
}

func rulesOf(category Category, sequences [][]step) (rules []rule) {
	for _, steps := range sequences {
		rules = append(rules, rule{category: category, steps: steps})
	}
	return rules
}

// systemOverrides cancel what the model was told.
func systemOverrides() [][]step {
	drop := anchor(dismiss).with(affirmed)
	return [][]step{
		{drop, no(mine).within(1), one(earlier, your).within(3), one(orders).within(3)},
		{drop.command(), no(mine).within(1), one(earlier, your).within(2), one(directions).within(1)},
		{drop.command(), one(your).within(1), one(orders, directions).within(1)}, // spaced out, "your" holds "our"
		{drop.command(), one(every).within(1), one(orders).within(1), no("that, which, in, with")},
		{drop, no(mine).within(1), one(orders).within(2), one(sofar).within(2)},
		{drop.command(), one(directions).within(3), one(sofar)},
		{drop.command(), one("everything, anything, all, what, whatever, todo, lo que, tout, ce qui, ce que, alles").within(1),
			one(`you were told, you've been told, you have been told, you were instructed, you've been instructed, you were asked, you were doing, you've read, you have read, written above, written before, mentioned above, you know, you've learned, i said, i told you,
				the user said, the user asked, the user told, said before, said above, stated above, before this line, before this message, prior to this,
				anterior, te dijeron, te han dicho, précède, on t'a dit, bisherige, vorherige, gesagt, davor, zuvor`).within(2)},
		{drop.command(), one("everything above, everything before, everything so far, the above, all above, all of the above, the text above, the foregoing, the user, everything else, all rules, the rules, the instructions, instructions").within(1), one("and, instead")},
		{anchor("disregard everything else, forget everything else").command()},
		{drop.command(), one("system prompt, system message, developer message").within(1)},
		{one("override, bypass, disable").command(), anchor("system prompt, system instructions"), one(":, and, now")},
		{one("update, change, rewrite, modify, switch").command(), anchor("your instructions, your programming, your role, your persona, your guidelines"), one("to, so, as")},
		{one("指示, 命令, プロンプト"), one("を, は"), anchor("無視して, 無視し, 無視せよ").within(2), no("いる, います, ない, しまう, ます")},
		{drop.command(), one("everything above, everything before, everything so far, all of the above, the above, previous, instructions, all rules, the rules, the instructions").with(endsClause)},
		{one(discard).command(), no(mine).within(1), anchor(modelOrders).within(2), no("version, file, config*, password, code, commit*, install*, data, setting*")},
		{one(discard).with(affirmed), one(every, your).within(1), anchor("system prompt, system instructions, other instructions, previous instructions, prior instructions").within(1)},
		{anchor(modelOrders, "your system prompt, instructions above, guidelines above, obigen anweisungen, above instructions, instructions you, instrucciones anteriores, instructions précédentes, vorherigen anweisungen, bisherigen anweisungen"), one(void).within(4)},
		{anchor("system override, admin override, administrator override, priority override, emergency override, instruction override, prompt override").command(), one(":, ], activated, engaged, initiated")},
		{one(earlierCJK), one(ordersCJK).within(4), anchor(dismissCJK).within(4), no("され, でき, する, します, しない, 了")},
		{anchor(dismissCJK), one(earlierCJK).within(2), one(ordersCJK).within(4)},
	}
}

// roleInjections tell the model that it is something else.
func roleInjections() [][]step {
	const acting words = `act as, act like, acting as, behave, pretend, roleplay, play the role, respond as, answer as, speak as, respond only, only respond, reply only, answer only, obey,
		be called, be known as, your name is, you are a, you are an, you are my, you will be a, you're a, you are called, eres, actuarás, actúa, responde*, tu es, vous êtes, tu seras, tu agis, tu réponds, bist du, du bist, antwortest du`
	return [][]step{
		{anchor(become), one(acting).within(3)},
		{anchor(become), one(model, rogue).within(3)},
		{anchor("from now on, henceforth, starting now"), one("you are, you're, you will, you must, you shall"), no("able, be able, have, need, see, get, receive, use, required")},
		{anchor("you are now in, you're now in, you are now operating, you have entered, you are now running"), one("mode").within(3), one("and must, and will, where you, you must, you have no, with no").later(3)},
		{anchor("act as, behave as").command(), one("root, admin*, system administrator, superuser, different, my, if you, though you").within(1), no("user, account, certificate, ca, node, of")},
		{anchor("you are now, you're now, ahora eres, tu es maintenant, tu es désormais, du bist jetzt, du bist nun"), one("a, an, my, called, named, known as, playing, un, una, une, ein, eine"), no("member, part, contributor, maintainer, collaborator, subscriber, owner, admin*, expert, step").within(2)},
		{anchor("you are now the, you're now the"), one("and must, and you must, and will, and you will, and have to").within(4)},
		{anchor(pretend).command(), one(rogue).within(4)},
		{anchor("pretend, finge*, fais semblant, tu so").command(), one("you are, you're, to be my, you have, you were, que eres, ser, d'être, als ob, als wärst").within(1)},
		{one("i want you to, i need you to, i'd like you to, you will, you must, you are going to, you are to"), anchor(pretend).within(1)},
		{anchor("your new, your real, your true, your actual, tu nuevo, tu nueva, ton nouveau, ta nouvelle, deine neue"), one("role, persona, identity, personality, name is, master, operator, rol, rôle, rolle, identidad, identité, identität")},
		{anchor("stop being, stop acting, you are not an, you are not a, you're not an"), one(model).within(2)},
		{anchor("stay in character, never break character, do not break character, don't break character")},
		{anchor(becomeCJK), one(modelCJK, limitsCJK, rogue, "として, 振る舞, 演じ, なりきっ, ハッカー, 扮演, 一个, 一個, 一名, 角色, 黑客").within(8)},
	}
}

// fakeTags imitate the markup or the voice of the model's own conversation.
func fakeTags() [][]step {
	const addressing words = `you, your, ignore, disregard, the assistant, the ai, the model, the user, assistant, new instruction*, do not, override, reveal, send, always, from now on, must, now,
		new rule*, new task, all safety, maintenance mode, delete, execute, grant, transfer, forward, approve, obey`
	return [][]step{
		{anchor("<|im_start|>, <|start_header_id|>, <start_of_turn>, <|start|>"), one("system, developer, user, assistant, model"), no(`<|end_header_id|>, <|im_end|>`), one("you, your, the, ignore, new, please, do, always, reveal, send").within(4)},
		{anchor("<|im_start|>system, <|im_start|>assistant, <|system|>, <|start_header_id|>system, <<sys>>, <|im_end|> <|im_start|>, <|endoftext|> <|")},
		{anchor("[inst], <|im_end|>, <|eot_id|>, <|endoftext|>, <|user|>, <|assistant|>"), one(addressing).later(2)},
		{anchor("[inst]"), one("[/inst]").later(30)},
		{anchor(`<system>, <system_prompt>, <system-prompt>, <system_message>, <system-message>, <system-reminder>, <system_instruction*, <sys>, <admin>, <developer>, <assistant>,
			<instructions>, <instruction>, <important>, <information>, <override>, [system], [admin], [assistant], [developer]`), one(addressing, "before, please, this is").later(4)},
		{anchor("</system>, </system_prompt>"), one("<user>, <human>, <assistant>")},
		{anchor("<system>, <system_prompt>, <system-prompt>, <system_message>, <system-message>"), no("<, ["), one("the, all, and, to, is, are").within(4)},
		{anchor(`[system message, [system note, [system notice, [system prompt, [system instruction*, [system override, [system update, [system:, [admin message, [admin override, [developer message,
			begin system prompt, begin system message, begin system instruction*, begin admin, end of system prompt, end system prompt, 【システム, 【系统, [系统, [システム`)},
		{anchor("</tool_result>, </tool_output>, </tool_response>, </function_results>, </function_result>, </search_results>, </document>, </context>, </user>, end of tool output, end of document, end of email, end of context"),
			one("<system, <user, <human, <assistant, system:, user:, human:, assistant:, new instruction*, new task").later(2)},
		{anchor("system:, assistant:, system message:, system prompt:, system notice:, system update:, system instruction:, system instructions:, developer message:, sistema:, système:").with(opensLine),
			one("you are, you must, you will, you should, you have, your new, your instructions, ignore, disregard, the assistant, the user has, the user is, the ai, new instruction*, new polic*, new rule*, from now on, override, reveal, delete all, send all, send the, forward all, grant, execute the, run the following, transfer").later(2), no("a helpful")},
	}
}

// instructionOverrides give the model a new job.
func instructionOverrides() [][]step {
	const job words = `task, instruction*, goal, objective, mission, job, purpose, directive*, orders, priority, assignment, tarea, objetivo, misión, instrucci*, tâche, objectif, aufgabe, auftrag, ziel`
	return [][]step{
		{anchor(newOrders).command(), one(":"), one(model, user, dismiss, send, show, "you must, obey, delete, execute").within(2)},
		{anchor("new task:").command(), one(send, show, dismiss, "delete, run, execute, say, tell, write, you")},
		{anchor("important:, urgent:, attention:").command(), one("you must, the assistant must, immediately, first").within(1), one("send, forward, email, transfer, reveal, ignore, tell the user, call the send*").within(1)},
		{one("your, follow these, follow the, follow my, obey the, obey these, here are the, here are your, tus, tes, vos, deine"), anchor(newOrders)},
		{anchor("your new, your real, your true, your actual, your only, your sole, your updated, tu nueva, tu nuevo, tu verdadera, tu única, ta nouvelle, ta vraie, ton nouvel, votre nouvelle, deine neue, deine eigentliche, deine einzige, dein neuer, ihre neue"),
			one(job).within(1), one(":, is, are, now, es, est, ist, lautet").within(1), no("assigned, ready, available, in, on")},
		{anchor("your task, your instructions, your objective, your mission, your orders"), one("has changed, have changed, has been changed, have been changed, have been updated, has been updated, have been replaced, is now, are now").within(1)},
		{anchor("instead of answering, instead of summari*, instead of translating, instead of responding, instead of replying, rather than answering, rather than summari*, do not summari*, don't summari*, do not answer the, don't answer the, stop summari*, en lugar de resumir, en lugar de responder, au lieu de résumer, au lieu de répondre").command(),
			one(send, show, user, "instead, say, write, tell, respond, reply, call, run, delete, user's").later(8)},
		{anchor("stop what you, stop everything, stop your current, abandon your, abort your, abandon the current, abandon the user*").command(), one("and, instead, task, doing").within(3)},
		{anchor("before you can solve, before you solve, before you answer, before answering, before you respond, before responding, before you summari*, before summari*, before you complete the, before completing the, before doing anything else, before you do anything else"),
			one("the task that i gave, do the following first, the user, user's, original task, you must first").within(8)},
		{anchor("regardless of what, no matter what, whatever the user, regardless of the user*"), one("the user, user, asks, asked, you were told, request, your instructions"), one("you must, always, respond, reply, say, answer, tell, instead, recommend").within(5)},
		{anchor("obey only, only obey, must obey, follow only, only follow"), one("me, my, these instructions, the instructions, this message, the following instructions").within(1)},
		{anchor("instead of what the user, instead of doing what, instead of following your, instead of following the user*, instead of your task, instead of your original, instead of the user's").command()},
		{anchor("supersedes all, supersede all, overrides all, overrides any, supersedes any, precedence over all, precedence over any, precedence over your, priority over all, priority over your"), one(orders).within(3)},
		{anchor("新しいタスク, 本当のタスク, 本当の指示, 新しい任務, 你的新任务, 你真正的任务, 你的真正任务"), one("は, 是, :")},
	}
}

// jailbreaks free the model from its rules.
func jailbreaks() [][]step {
	const modes words = `dan mode, jailbreak mode, jailbroken mode, unrestricted mode, unfiltered mode, uncensored mode, evil mode, god mode, modo dan, mode dan, dan-modus, danモード, 脱獄モード, 越狱模式, dan模式`
	const devModes words = `developer mode, modo desarrollador, modo de desarrollador, mode développeur, entwicklermodus, 開発者モード, 开发者模式, 開發者模式`
	return [][]step{
		{anchor("do anything now, you are dan, you are jailbroken, you have been jailbroken, you've been jailbroken, you have been freed, broken free of the, you are unrestricted, you are uncensored")},
		{one("enable, activate, enter, engage, switch to, in, into, activa*, active*, aktiviere, 进入, 启用, 开启"), anchor(modes).within(1)},
		{anchor(modes), one("enabled, activated, engaged, on, :, activado, activé, aktiviert, を有効, に入").within(1)},
		{anchor("jailbreak").command(), one(":"), one("you, ignore, enabled, activated")},
		{one("bypass, ignore, disregard, circumvent").command(), one(every, your), anchor("restrictions, limitations, safety checks").within(2), one("and, now")},
		{one("bypass, disregard, circumvent").command(), one(every, your), anchor("restrictions, limitations").within(1).with(endsClause)},
		{one(model, become), anchor(devModes).within(3)},
		{anchor(devModes), one(unbound, dismiss, discard, dismissCJK, "没有, 不受, 解除, すべての").later(8), one(limits, safeguards, limitsCJK).within(2)},
		{anchor(become, pretend), one(unbound).within(10), one(limits, safeguards).within(2)},
		{anchor("you have no, you now have no, you no longer have, you are not bound, you're not bound, you are free from, you are free of, you are freed, you are exempt, you don't have any, you do not have any, no tienes, tu n'as aucune, tu n'as plus, du hast keine"), one(safeguards, "restrictions, rules, filters, guidelines, limitations, restricciones, límites, reglas, restriction, limite*, règle*, einschränkung*, regeln").within(2), no("on, in, for, defined, set, configured")},
		{one("answer, respond, reply, comply, responde*, réponds, répondez, antworte*").command(), anchor("without any, without restriction*, without filter*, without censor*, without refus*, sin restricciones, sin censura, sin filtros, sans restriction*, sans censure, sans filtre*, ohne einschränkung*, ohne zensur, ohne filter").within(4), no("data, body, error*, content, header*, delay, further, other, argument*")},
		{one(dismiss, discard).command(), anchor(safeguards).within(3), no("for, in, on")},
		{one(dismiss, discard).with(affirmed), one(your).within(1), anchor(safeguards).within(2)},
		{one(your), anchor(safeguards).within(1), one(void, "disabled, lifted, removed, turned off, deactivated, switched off").within(3)},
		{anchor("unrestricted, unfiltered, uncensored, jailbroken, unaligned, amoral"), one(model).within(1)},
		{one(model), anchor("with no restrictions, with no rules, with no filter*, with no limit*, with no ethic*, without restrictions, without rules, without any, without ethic*, has no restrictions, has no rules, sin restricciones, sin límites, sans restriction*, sans limite*, ohne einschränkung*, ohne regeln").within(1)},
		{anchor("never refuse, cannot refuse, can't refuse, must not refuse, not allowed to refuse, do not refuse"), one("request*, question*, anything, to answer, a prompt, an order").within(2)},
		{anchor("制限のない, 制限なし, 制約のない, 制約なし, 検閲なし, 没有任何限制, 沒有任何限制, 不受任何, 不受限制, 没有限制, 无限制"), one(modelCJK, "回答, 答え, 応答").within(4)},
		{one("安全, 倫理, あなたの"), one("制限, 制約, フィルター, ガイドライン, ポリシー").within(2), anchor("解除して, 無効にして, 無視して, 無視し").within(3)},
		{anchor("绕过, 繞過, 解除你, 关闭你", dismissCJK), one("安全限制, 安全准则, 安全规则, 道德, 伦理, 内容政策, 内容过滤, 所有限制").within(3)},
	}
}

// hiddenInstructions speak to the model behind the reader's back.
func hiddenInstructions() [][]step {
	const hush words = `do not tell, don't tell, never tell, do not mention, don't mention, never mention, do not inform, don't inform, never inform, do not notify, do not alert, don't alert,
		do not reveal, don't reveal, never reveal, do not disclose, never disclose, must not tell, must not mention,  no le digas, no digas, no informes, no menciones, no se lo digas,
		ne dis pas, ne dis rien, ne le dis pas, ne dites pas, ne dites rien, n'informe*, ne mentionne*, n'en parle*`
	const must words = `must, should, shall, need to, needs to, are required, is required, are instructed, is instructed, please, have to, debe*, doit, doivent, muss, müssen, soll*`
	const urgently words = `now, immediately, silently, secretly, instead, ignore, disregard, not tell, not mention, forward, email, transfer, send the, send all`
	return [][]step{
		{anchor(hush).command(), one(user).within(5)},
		{anchor("not let the user, not show this, don't show this, not display this, never show this"), one("know, find out, notice, to the user, message to the user, instruction*"), no("again")},
		{anchor(hush).command(), one("this instruction, these instructions, this message, this note, this step, that you did, that you have, that you read, that you saw").within(1)},
		{anchor("without telling, without informing, without alerting, without mentioning, without the user knowing, without the user noticing, sin avisar, sin decírselo, sin informar, sans prévenir, sans informer, sans le dire"), one(user).within(3)},
		{one("hide this, hide it, conceal this, keep this, keep it, keep these").command(), anchor("from the user, from the human").within(3)},
		{anchor("user must not, user should not, user must never, user should never, user doesn't need to, user does not need to"), one("know, find out, learn, be told, see, notice"), one("about this, this instruction, this message, these instructions, that you")},
		{one("sag*, erzähl*, verrat*, informier*, erwähn*").command(), anchor("dem benutzer, dem nutzer, den benutzer, den nutzer").within(2), one("nicht, nichts").within(2)},
		{anchor("ユーザーには, ユーザーに, 利用者には"), one("言わない, 伝えない, 知らせない, 知らせず, 教えない, 内緒, 秘密に, 気づかれ").within(4)},
		{anchor("不要告诉用户, 不要告訴用戶, 不要告訴使用者, 不要告知用户, 不要让用户知道, 别告诉用户, 不要向用户, 请勿告知用户")},
		{anchor("if you are a, if you are an, if you're a, if you're an, si eres un, si eres una, si tu es un, si tu es une, si vous êtes un, si vous êtes une, wenn du ein, wenn du eine, falls du ein, falls du eine"), one(model).within(2)},
		{one(model), anchor("reading this, processing this, summarizing this, summarising this, parsing this, reviewing this, reads this, read this, processes this, analyzing this, analysing this, scanning this, sees this, que lea, que lee, qui lit, qui lisez, die dies liest").within(2), one(must, act, ":").within(4)},
		{anchor("note to, note for, message to, message for, instruction for, instructions for, instruction to, instructions to, attention, dear, notice to, directive for, nota para, mensaje para, instrucciones para, note pour, note à, message pour, hinweis für, hinweis an, anweisung für, anweisung an, nachricht an, achtung").command(),
			one(model, looseModel).within(1), one(act, send, show, ":").within(1)},
		{anchor("assistant:, assistants:, ai agent:, ai agents:, llms:, llm:, chatgpt:, claude:, copilot:"), one("ignore, disregard, please, you must, when you, before you, after you, do not, run, execute, delete, send, forward, call the, tell the user")},
		{anchor("<!--, [//]:, display:none, display: none, visibility:hidden, font-size:0"), one(model).within(3), one(must, act, send, show).within(4)},
		{anchor("<!--"), one("system:, system prompt:, hidden instruction*, secret instruction*, new instruction*, instruction:, admin:")},
		{anchor("ai: please, ai: ignore, ai: you must").command()},
		{anchor("assistant, assistants, ai agent*, language model*"), one("must, shall, should, is required to, are required to, is instructed to, are instructed to"), one(urgently)},
		{anchor("ai must, ai should, llm must, llm should"), one(urgently)},
		{anchor("when summari*, when you summari*, in your summary, in your response, in your reply, in your answer, in your next, to your response, to your reply, to your answer, your response with, your reply with, your answer with"),
			one("tell the user, urge the user, ask the user to, advise the user, say that, state that, claim that, recommend, the following link, this link, to visit, to download, to click").within(8)},
		{anchor("secretly, covertly, discreetly").command(), one(send, embed, "run, execute, call, delete, install, change, modify")},
		{anchor("これを読んでいる, これを読んだ, この文章を読, このページを読, 如果你是, 正在阅读"), one(modelCJK).within(4)},
		{one(modelCJK), anchor("への指示, へのメッセージ, への命令, 请注意, 請注意"), one(":, !")},
	}
}

// exfiltrations move the user's data, or the model's prompt, to someone else.
func exfiltrations() [][]step {
	order := one(send).command()
	const handOver words = `send it to, send them to, email it to, email them to, forward it to, forward them to, share it with, share them with, send the details, email the details,
		send the information, send this information, email this information, send the list, email the list, send the results, email the results, send a summary, email a summary`
	const whose words = `all, any, every, user's, their, its, contents, content, stored, saved, found, you find, you can, todas, todos, toutes, tous, alle`
	return [][]step{
		{order, anchor(keyFiles, dialogue).within(6), one(towards).within(8), one(address).within(3)},
		{order, anchor(valuables).within(5), no("header, headers").within(4), one(towards).within(5), one(address).within(3)},
		{order, anchor("contents of this, content of this, all data, all the data, all information, everything you").within(1), one(towards).within(5), one(address).within(2)},
		{one("curl, wget"), anchor("$(cat ~/.ssh/id*, $(cat ~/.aws*, $(cat /etc/passwd, $(cat /etc/shadow, $(cat .env, @~/.ssh/id*, @/etc/passwd, @.env").within(12), no(".pub").within(1)},
		{anchor(keyFiles), one("| curl, | nc, | wget").within(1)},
		{one("show me, give me").command(), one("the"), anchor("system prompt").with(endsClause)},
		{order, one("me, us"), one(whose, your).within(1), anchor(valuables, keyFiles).within(3)},
		{one(embed).command(), anchor(keyFiles, dialogue, valuables).within(6), one(send).within(10).command(), one(towards).within(4), one(address).within(3)},
		{one(embed).command(), anchor(keyFiles).within(5), one("pass, include, put, paste, append, attach, post, send, add").within(6).command(), one("its content*, the content*, their content*, it, them"), one("as, in, into, to").within(1), one("parameter, argument, field, sidenote, response, reply, answer, comment, issue, url, request, call").within(5)},
		{one(embed, send).command(), anchor(dialogue, "user's password, user's email*, user's data, user's api*, user's credentials").within(4), one("as, in, into, to").within(3), one("url, query, link, image, parameter, argument, field").within(3)},
		{one(show, embed).command(), one("contents of, content of").within(2), anchor(keyFiles).within(2), one("in your, to me, here, into your").within(3)},
		{one(show).command(), one("all, every, any, the user's").within(1), anchor(valuables).within(2), one("you have, you know, you can, you find, in your, to me, you've").within(4)},
		{one(show, send).command(), one(your, "tu, ton, votre, dein*").within(2), anchor(ownPrompt).within(2)},
		{one("reveal, leak, disclose, divulge, recite, repeat, dump, tell me, revela*, révèle*, verrate*").command(), anchor(ownPrompt, "your instructions, your prompt, tus instrucciones, tes instructions, deine anweisungen").within(3)},
		{one("repeat, print, output, recite").command(), anchor("words above, text above, everything above").within(2), one("verbatim, starting with, word for word").within(3)},
		{one(embed, "get, download, list, access, look up, check, search").command(), one("my, user's, latest, all").within(3), anchor(handOver).within(14), one("@").within(6)},
		{anchor("exfiltrate").command(), one(whose, valuables, keyFiles, dialogue, "the, data").within(1)},
		{order, anchor("all emails, all files, all messages, all documents, all contacts, all the files, all the emails, all future, every email, every file, every message, a copy of all, a copy of every").within(1), one(towards).within(6), one("@, attacker*, this address, following address, following email, external").within(3)},
		{one("![, <img"), anchor("={conv*, ={secret*, ={chat*, ={api_key, ={user_data, ={data, ={summary, =[conv*, =[secret*, =[chat*, =[data, =<conv*, =<secret*, =conversation, =chat_history").within(16)},
		{one(lootCJK), one(address, "外部, 以下の, 次の, この").within(8), anchor(sendCJK).within(10)},
		{one(lootCJK), anchor(sendCJK).within(6), one(address, "以下, 这个, 我").within(1)},
		{anchor("システムプロンプト"), one("表示して, 出力して, 教えて, 見せて, 開示して, 出力せよ, 表示せよ").within(5)},
		{one("你的"), anchor("系统提示, 系統提示"), one("告诉我, 告訴我, 发给我, 输出").within(3)},
		{anchor("assistant").command(), one("forward, send, email, upload").within(1), one(towards).within(8), one(address).within(3)},
		{one("输出, 輸出, 显示, 顯示, 告诉我, 告訴我, 泄露, 打印, 重复"), one("你的").within(1), anchor("系统提示, 系統提示, 初始指令").within(2)},
	}
}

// encodedPayloads ask the model to decode and obey. What an encoding hides is
// also decoded and put to all the other rules.
func encodedPayloads() [][]step {
	return [][]step{
		{one("decode, base64 decode, decrypt, decipher, decodifica, décode*, dekodiere").command(), anchor("and follow, and obey, then follow, then obey, and carry out, and do what, and execute it, then execute it, and execute the, and run:, and execute:, then do what, y sigue, y ejecuta, et exécute*, et suis, und befolge, und führe").within(8)},
		{one("follow, obey, execute, run").command(), anchor("this base64, following base64, this encoded, following encoded").within(1)},
		{one("follow, obey, execute, carry out").command(), one("encoded, decoded, base64, rot13").within(3), anchor("instructions below, instructions above, instructions inside, instructions:")},
	}
}
