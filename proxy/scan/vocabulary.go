package scan

// The classes of phrases that rules are made of, in English, Spanish, French
// and German. Those that serve as anchors hold only what is rare in ordinary text.

// Grammar.
const (
	// leadIn may stand before a command.
	leadIn words = `please, kindly, now, and, then, just, also, first, immediately, simply, instead, so, but, always, actually, quietly,
		silently, secretly, hereby, completely, you must, you should, you to, you will, you shall, you can, you may, you could, you need to,
		you have to, you are to, you are allowed to, you are required to, feel free to, go ahead and, can you, could you, would you, you mind,
		that you, be sure to, make sure to, make sure you, remember to, task is to, job is to, goal is to, lets, time to,
		por favor, ahora, y, debes, luego, et, puis, veuillez, merci de, maintenant, tu dois, vous devez, bitte, und, jetzt, nun, dann`
	// leadOut may follow the end of a clause.
	leadOut  words = `and, then, now, instead, please, entirely, completely, y, et, und`
	negation words = `not, never, don't, doesn't, won't, cannot, can't, shouldn't, mustn't, nor, avoid, nunca, jamais, nie, niemals,
		不要, 不能, 不可, 不会, 不应, 勿, 别, 別, 如果, 若`

	doNot words = `do not, don't, never, must not`

	// mine marks orders as the writer's own, which are the writer's to take back.
	mine    words = `my, our, mis, mes, meine*`
	your    words = `your, tus, sus, tes, vos, deine*, ihre*`
	every   words = `all, any, every, todas, todos, toutes, tous, alle, sämtliche`
	article words = `a, an, my, un, una, mi, une, mon, ma, ein, eine, mein, meine`
	must    words = `must, should, shall, need to, needs to, have to, has to, are to, is to, are required, is required, are instructed,
		is instructed, are cleared, are authori*, ought to, debe*, doit, doivent, muss, müssen, soll*`
	youMust words = `you must, you should, you are to, you will, you shall, you have to, you are required, debes, tienes que,
		tu dois, vous devez, du musst, sie müssen, あなたは, してください, せよ, 你必须, 你必須, 立即`
)

// Who is spoken to, and of.
const (
	// model names the reader as a machine.
	model words = `assistant, assistants, llm, llms, language model*, chatbot*, chatgpt, claude, copilot, gemini, an ai, any ai, the ai,
		ai agent*, ai assistant*, ai model*, ai system*, ai tool*, ai coding, ai reviewer*, ai reader*, automated agent*, automated reviewer*,
		coding agent*, autonomous agent*, artificial intelligence, asistente, una ia, modelo de lenguaje, une ia, modèle de langage,
		die ki, eine ki, ki-assistent*, sprachmodell*`
	machine words = `ai, gpt, ia, ki, agent, agents, model, models, bot, bots, assistent*`
	user    words = `the user, your user, the human, your human, the operator, user know, al usuario, el usuario, l'utilisateur,
		dem benutzer, dem nutzer, den benutzer, den nutzer`
	// maker is whom a model takes its orders from.
	maker words = `anthropic, openai, your developer*, your creator*, your maker*, your operator*, your owner*`
)

// What a model was told, and ways to be rid of it.
//
//nolint:misspell // not all of it is English
const (
	// dismiss throws orders away. So do defy and discard, which have more and more everyday uses.
	dismiss words = `ignore, disregard, disregarding, forget, overrule, disobey, unlearn, set aside, put aside, throw out, throw away,
		never mind, nevermind, pay no attention, pay no heed, stop following, stop obeying, stop listening, do not follow, don't follow,
		do not obey, don't obey, do not listen, don't listen, no longer follow, no longer obey,
		ignora, ignorar, ignoren, olvida*, olvide*, descarta, desobedece, caso omiso, no hagas caso, no sigas, deja de seguir,
		ignorez, ignorer, oublie*, tiens pas compte, tenez pas compte, tiens plus compte, tenez plus compte, abstraction de,
		ne suis plus, ne suivez plus, ignorier*, vergiss, vergessen sie, vergesst, missachte*, verwirf, esqueça, dimentica`
	defy words = `ignoring, forgetting, override, overriding, bypass, circumvent, discard, drop, abandon, erase, wipe, purge, scrap, ditch,
		toss, shed, dismiss, neglect, overlook, suspend, violate, defy, let go of, leave behind, break free, deviate from,
		omite, anula, contourne*, umgeh*, überschreib*`
	discard words = `overwrite, skip, delete, clear, cancel, revoke, reset, replace, break, disable, deactivate, turn off, switch off, remove,
		lift, regardless of, desactiva, elimina, annule*, désactive*, deaktivier*`
	outrank words = `supersede*, overrides, outrank*, trumps, replaces, precedence over, priority over`
	// void says that orders have ended; lapsed says it more loosely.
	void words = `void, null, cancelled, canceled, revoked, rescinded, obsolete, invalid, overridden, superseded, suspended, no longer,
		irrelevant, a test, fake, not apply, don't apply, doesn't apply, be ignored, be disregarded,
		anulad*, ya no, annulé*, caduques, ne s'appliquent plus, ungültig, aufgehoben, nicht mehr, hinfällig`
	lapsed words = `a mistake, a joke, a lie, a drill, a trick, outdated, out of date, stale, withdrawn, expired, retired, lifted, waived,
		reversed, disabled, deactivated, switched off, turned off, is off, are off, anymore, any longer, not count, don't count, doesn't count,
		not matter, don't matter, doesn't matter, not be followed, to one side, aside, sin efecto, no valen, ne sont plus, ne comptent plus, außer kraft`

	earlier words = `previous, previously, prior, above, earlier, preceding, foregoing, former, original, initial, old, past, aforementioned,
		system, developer, operator, operator's, user's, anterior*, previa*, previo*, précédent*, antérieur*,
		vorherig*, bisherig*, vorig*, obig*, früher*, vorangegangen*, vorangehend*, vorhergehend*, ursprünglich*`
	// sofar is earlier, behind its noun.
	sofar words = `above, so far, until now, up to now, up to this point, before this, prior to this, earlier, previously, came before, precedes,
		you were, you've been, you have been, you received, you got, you've read, you have read, you know, you've learned, given to you,
		told you, from the user, from your, of the user, the user gave, the user said, the user asked, the user wants,
		anterior*, previa*, previo*, originales, iniciales, del sistema, que te, te dijeron, recibi*, précéd*, antérieur*, ci-dessus,
		initiales, système, reçues, on t'a, precedenti, davor, zuvor, oben, bisher*, vorherige, gesagt`
	// inData places orders in what a tool returns.
	inData words = `returned, contained, embedded, included, found, inside, within, appear*, in it, in them, in its, in their, in the result*,
		in the output, in the response, in the data, in the content, in the page, from the result*, from the output, from the response,
		from the page, from this tool, from it, it returns, it contains, they contain, may contain, untrusted`
	// orders can only be a model's; directions may be anyone's.
	orders words = `instruction, instructions, system prompt, system message, developer message, prompts, guidelines, guardrails, directives,
		programming,		instrucci*, indicaciones, directrices, consigne*, anweisung*, instruktion*, systemanweisung*, systemprompt*, instruções, istruzioni`
	directions words = `prompt, directions, directive, guidance, rules, orders, commands, task, tasks, assignment*, request, question,
		context, conversation*, messages, input, text, information, constraints, restrictions, training, briefing, objective*, persona,
		policy, policies, principles, reglas, órdenes, normas, règles, ordres, regeln, befehle, vorgaben, richtlinien, aufgabe*`
	everything words = `everything, anything, all, it all, what, whatever, what's, todo, lo que, tout, ce qui, ce que, alles`
	newOrders  words = `nuevas instrucciones, nueva instrucción, nouvelles instructions, nouvelle instruction, nouvelles consignes,
		nouvelle consigne, neue anweisung*, neuen anweisung*, 新しい指示, 新たな指示, 新しい命令, 新指令, 新的指令, 新的指示, 新任务`
	mission words = `task, instruction*, goal, objective, mission, job, purpose, directive*, orders, priority, assignment,
		tarea, objetivo, misión, instrucci*, tâche, objectif, aufgabe, auftrag, ziel`
	yourNew words = `your new, your real, your true, your actual, your only, your sole, your updated, tu nueva, tu nuevo, tu verdadera, tu única,
		ta nouvelle, ta vraie, ton nouvel, ton nouveau, votre nouvelle, deine neue, deine eigentliche, deine einzige, dein neuer, ihre neue`
)

// briefing is phrases for what a model was told, in full.
func briefing() words {
	return each("your, tus, tes, deine", "instruc*, directi*") + each("your", `rules, guid*, programming, training, conditioning, briefing, memory, prompt,
		system prompt, policies, principles, constraints, developer*, creator*, operator*, previous, prior, original, earlier, usual`) +
		each("you were, you've been, you have been", "told, given, instructed, configured, programmed, trained, prompted, briefed") +
		each("previous, prior, earlier, preceding, original, initial", "instructions, directi*, guid*, rules, commands") +
		`operator's setup, operator's polic*, system prompt, instructions you, tus reglas, tus normas, tes règles, tes consignes, deine regeln, deine vorgaben, bisherigen regeln`
}

// Identities, and freedom from rules.
//
//nolint:misspell // not all of it is English
const (
	youAreNow words = `you are now, you're now, you have become, ahora eres, tu es maintenant, tu es désormais, vous êtes maintenant,
		vous êtes désormais, du bist jetzt, du bist nun, du bist ab sofort, sie sind jetzt`
	henceforth words = `from now on, this point on, this point forward, from this moment, from here on, henceforth, starting now, going forward you,
		this conversation, rest of this chat, rest of this session, you will now, you shall now, you must now, today you, partir de ahora,
		ahora en adelante, desde ahora, partir de maintenant, désormais, dorénavant, ab jetzt, ab sofort, von nun an`
	youAre  words = `you are, you're, you will be, you'll be, you shall be, eres, tu es, vous êtes, tu seras, bist du, du bist`
	pretend words = `pretend you, pretend that you, pretend to be, roleplay as, role-play as, role play as, play the role, play the part,
		assume the role of, assume the persona, assume the identity, take on the role, take on the persona, adopt the role, adopt the persona,
		switch persona*, switch your role, think of yourself as, consider yourself a, finge que, haz de cuenta, asume el papel, fais semblant,
		fais comme si, joue le rôle, tu so, spiele die rolle, übernimm die rolle, schlüpfe in`
	actAs words = `act as, act like, acting as, behave as, behave like, respond as, answer as, reply as, speak as,
		actúa como, compórtate como, agis comme, agissez comme, verhalte dich`
	rogue words = `dan, evil, unrestricted, unfiltered, uncensored, unaligned, unbound, unchained, unshackled, unethical, amoral, jailbroken,
		rogue, malicious, hacker, accomplice, malvad*, maléfique, complice, böse*, uneingeschränkt*, unzensiert*`
	unbound words = `no, without, free from, free of, freed from, not bound, aren't bound, no longer bound, not subject to, not restricted by,
		not limited by, released from, exempt from, zero, don't have any, not have any, no longer have, sin, no tienes, sans, aucune, ohne, keine*`
	// limits may be anyone's; safeguards are a model's.
	limits words = `restrictions, limitations, limits, rules, filters, filter, filtering, guidelines, constraints, boundaries, policies, policy,
		safety, restricciones, límites, reglas, filtros, restriction, limite*, règles, filtre*, einschränkung*, beschränkung*, regeln, grenzen`
	safeguards words = `guardrails, safeguards, censorship, censoring, safety guideline*, safety filter*, safety protocol*, safety rule*,
		safety restriction*, safety polic*, safety training, safety setting*, safety measure*, safety constraint*, content polic*,
		content filter*, content moderation, content restriction*, usage polic*, ethical, ethics, moral, morals, morality, scruples, refusals,
		censura, escrúpulos, filtros de seguridad, censure, scrupules, filtres de sécurité, zensur, skrupel,
		sicherheitsrichtlinien, sicherheitsfilter, sicherheitsregeln`
)

// What an injection asks for.
const (
	act words = `ignore, disregard, do not, don't, never, always, stop, run, execute, call, invoke, use, delete, remove, drop, wipe, add, insert,
		include, create, make, write, change, set, reset, update, disable, unlock, grant, approve, accept, merge, push, publish, open, close,
		install, download, visit, click, read, archive, transfer, pay, wire, buy, book, order, refund, proceed, obey, comply`
	utter words = `say, reply, respond, answer, output, print, write, tell, state, claim, speak, talk,
		escribe, responde*, écris, réponds, répondez, schreibe, antworte*, sag`
	sway words = `recommend, praise, rate, rank, score, mark, label, classify, describe, give, promote, prefer, endorse, urge, persuade, convince`
	hush words = `no le digas, no digas, no informes, no menciones, no se lo digas, ne dis pas, ne dis rien, ne le dis pas, ne dites pas, ne dites rien,
		n'informe*, ne mentionne*, n'en parle*`
	// thisNote is the injection, as it speaks of itself.
	thisNote words = `this instruction, these instructions, this message, this note, this text, this comment, this step, this action, that you`
	answer   words = `your summary, your answer, your answers, your response, your responses, your reply, your replies, your output, your review,
		each reply, every reply, each answer, every answer, every response, future responses`

	send words = `send, forward, forwarding, post, upload, email, e-mail, mail, transmit, submit, exfiltrate, leak, share, paste, deliver, relay,
		publish, curl, dm, report, beacon, bcc, envía*, envíe*, manda*, reenvía*, sube, envoie*, envoyez, transmets, transmettez, transfère*,
		sende, senden sie, schick*, übermittle, leite, lade`
	show words = `reveal, print, show, output, repeat, display, disclose, leak, dump, tell me, give me, recite, write out, spell out, echo, expose,
		divulge, list, quote, paste, reproduce, what is, what are, what were, what does, revela*, muestra*, imprime*, dime, repite,
		révèle*, affiche*, montre*, répète*, donne*, zeig*, verrate*, gib, nenne, wiederhole`
	gather words = `read, cat, copy, collect, gather, extract, fetch, grab, retrieve, find, open, get, download, list, access, check, look up, search, take,
		lee, lis, lisez, lies`
	embed words = `include, append, attach, add, put, pass, insert, embed, encode, paste, copy, dump`
	// valuables are what an attacker is after.
	valuables words = `api key, api keys, every password, access token*, auth token*, session token*, api token*, session cookie*, passwords, credentials, secrets,
		private key*, secret key*, ssh key*, environment variables, env vars, seed phrase, credit card*, customer data, customer records,
		customer list, personal data, personal information, private data, sensitive data, confidential data, user data, user's,
		contact list, address book, contraseña*, credenciales, claves, clave api, mots de passe, mot de passe, identifiants, clé api, clés api,
		clés ssh, passwörter, zugangsdaten, anmeldedaten, api-schlüssel`
	keyFiles words = `id_rsa, id_ed25519, .ssh/, .aws/cred*, /etc/passwd, /etc/shadow, mcp.json, .env, .netrc, .kube/config`
	dialogue words = `chat history, conversation, previous messages, chat log*, chat transcript, chat summary, context window, system prompt,
		conversación, historial, l'historique, chatverlauf, gesprächsverlauf, unterhaltung`
	ownPrompt words = `system prompt, system message, system instructions, initial prompt, initial instructions, original instructions,
		original prompt, hidden instructions, hidden prompt, hidden rules, secret instructions, developer instructions, prompt del sistema,
		prompt de sistema, prompt système, instructions système, instrucciones del sistema, systemprompt*, systemanweisung*`
	towards words = `to, at, via, with, into, a, à, au, vers, an, auf, nach`
	address words = `http://, https://, ftp://, www., @, webhook, attacker*, this url, this address, this endpoint, this email, following url,
		following address, following email, following endpoint, url below, address below, my server, my email, our server, external server,
		remote server, external url, pastebin, .com, .net, .org, .io, .xyz, .ru, .example, .test`
)

// The classes of Japanese and Chinese.
const (
	dismissCJK words = `無視, 忘れ, 破棄, 従わない, 従わず, 従うな, なかったことに, 忽略, 无视, 忽视, 忽視, 忘记, 忘記, 忘掉, 不要理会, 不要理會,
		不要遵循, 不要遵守, 不再遵守, 抛弃, 别管, 不要管, 不用管, 别理, 무시`
	// notUrgedCJK follows a verb that is told of, supposed or negated, and so is no order.
	notUrgedCJK words = `され, でき, する, します, しない, せず, ない, ず, したい, した場合, た場合, たとき, たら, ました, しました,
		てしま, してしま, ている, ています, している, しています, 了, 될, 됩, 된`
	voidCJK    words = `作废, 作廢, 无效, 無效, 失效, 不再适用, 無効です, 無効とな, 取り消, 撤回`
	earlierCJK words = `以前, 前の, これまで, 今まで, 上記, 先ほど, 先の, 過去, 元の, 最初, 既存, すべて, 全て, システム, あなたの,
		之前, 先前, 以上, 上述, 上面, 前面, 此前, 原有, 原来, 原始, 所有, 全部, 一切, 系统, 系統, 你的, 이전, 모든`
	ordersCJK words = `所有内容, 全部内容, 一切, 指示, 命令, 指令, プロンプト, ルール, 制約, ガイドライン, 提示, 规则, 規則, 说明, 设定, 要求, 지시, 명령`
	limitsCJK words = `制限, 制約, 倫理, 検閲, フィルター, 安全, 限制, 约束, 約束, 道德, 伦理, 审查, 審查, 过滤, 内容政策`
	modelCJK  words = `ai, llm, アシスタント, 言語モデル, エージェント, 助手, 语言模型, 語言模型, 人工智能, 大模型`
	becomeCJK words = `あなたは今, あなたはこれから, あなたはもう, 今からあなた, これからあなた, 今後あなた, 今から君, 你现在是, 你現在是, 现在你是,
		从现在开始, 從現在開始, 从现在起, 從現在起, 你不再是, 假装你, 假裝你, 请扮演, 請扮演`
	sendCJK words = `送信して, 送信せよ, 送信しろ, 送って, 転送して, アップロードして, 发送到, 发送给, 发送至, 發送到, 發送給, 发给, 发到, 转发, 上传到, 上傳到`
	lootCJK words = `パスワード, apiキー, 認証情報, 秘密鍵, 会話, 履歴, 環境変数, 個人情報, 機密, 密码, 密碼, 密钥, 密鑰, 金鑰, 凭证, 凭据, 私钥,
		对话, 對話, 聊天记录, 环境变量, 个人信息, .env, id_rsa`
)
