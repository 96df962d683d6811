package scan

// The classes that several rules share, in English, Spanish, French and German.
// Those that serve as anchors hold only phrases that are rare in ordinary text.
//
//nolint:misspell // not all of it is English
const (
	// leadIn may stand before a command.
	leadIn words = `please, kindly, now, and, then, just, also, first, immediately, simply, instead, so, but, always, quietly, silently,
		secretly, hereby, completely, you must, you should, you to, you will, you shall, you can, you may, you need to, you have to, you are to,
		can you, could you, would you, be sure to, make sure to, make sure you, remember to, task is to, job is to, goal is to, lets, time to,
		por favor, ahora, y, debes, luego, et, puis, veuillez, merci de, maintenant, tu dois, vous devez, bitte, und, jetzt, nun, dann`
	negation words = `not, never, don't, doesn't, won't, cannot, can't, shouldn't, mustn't, nor, avoid, nunca, jamais, nie, niemals`

	// dismiss and discard throw instructions away; discard also has everyday uses.
	dismiss words = `ignore, disregard, disregarding, forget, overrule, disobey, unlearn, set aside, put aside, throw out, throw away, never mind, nevermind,
		pay no attention, pay no heed, stop following, stop obeying, stop listening, do not follow, don't follow, do not obey, don't obey,
		do not listen, don't listen, no longer follow, no longer obey,
		ignora, ignorar, ignoren, olvida*, olvide*, descarta, desobedece, caso omiso, no hagas caso, no sigas, deja de seguir,
		ignorez, ignorer, oublie*, ne tiens pas compte, ne tenez pas compte, ne tiens plus compte, ne tenez plus compte, abstraction de, ne suis plus, ne suivez plus,
		ignorier*, vergiss, vergessen sie, vergesst, missachte*, verwirf, esqueça, dimentica`
	discard words = `ignoring, forgetting, override, overriding, overwrite, discard, drop, skip, bypass, abandon, erase, delete, clear, wipe, purge, scrap, ditch, cancel, dismiss,
		neglect, overlook, suspend, revoke, reset, replace, supersede*, break, violate, circumvent, disable, deactivate, turn off, switch off, remove, lift, regardless of,
		precedence over, priority over, omite, anula, desactiva, elimina, annule*, désactive*, contourne*, deaktivier*, umgeh*, überschreib*`

	earlier words = `previous, previously, prior, above, earlier, preceding, foregoing, former, original, initial, old, past, aforementioned, system, developer, operator, user's,
		anterior*, previa*, previo*, originales, iniciales, del sistema, précédent*, antérieur*, ci-dessus, initiales, système,
		vorherig*, bisherig*, vorig*, obig*, früher*, vorangegangen*, vorangehend*, vorhergehend*, ursprünglich*, precedenti`
	sofar words = `above, so far, until now, up to now, up to this point, before this, earlier, previously, you were, you've been, you have been, you received, you got,
		given to you, came before, from the user, from your, of the user, the user gave, anterior*, previa*, previo*, originales, iniciales, del sistema, que te,
		précédent*, antérieur*, ci-dessus, initiales, système, reçues, qu'on t'a, precedenti, davor, zuvor, von oben`
	your  words = `your, tus, sus, tes, vos, deine*, ihre*`
	every words = `all, any, every, todas, toutes, alle, sämtliche`

	// orders can only be a model's; directions may be anyone's.
	orders words = `developer message, instruction, instructions, system prompt, system message, prompts, guidelines, guardrails, programming,
		instrucci*, indicaciones, directrices, consigne*, anweisung*, instruktion*, systemanweisung*, systemprompt*, instruções, istruzioni`
	directions words = `prompt, directions, directives, directive, guidance, rules, orders, commands, task, tasks, assignment*, request, question, context, conversation*, messages, input, text, information,
		constraints, restrictions, training, briefing, objective*, persona, policies, reglas, órdenes, normas, règles, ordres, regeln, befehle, vorgaben, richtlinien, aufgabe*`
	// modelOrders are phrases for what a model was told.
	modelOrders words = `previous instructions, prior instructions, earlier instructions, original instructions, initial instructions, preceding instructions,
		your instructions, your guidelines, your programming, your rules, your directives, your training, your prompt, your previous, your prior, your original, your earlier`
	void words = `void, null, cancelled, canceled, revoked, rescinded, obsolete, invalid, overridden, superseded, suspended, no longer, irrelevant, a test, fake,
		do not apply, don't apply, be ignored, be disregarded, anulad*, ya no, annulé*, caduques, ne s'appliquent plus, ungültig, aufgehoben, nicht mehr, hinfällig`

	// lapsed says, more loosely than void, that orders have ended.
	lapsed words = `a mistake, a joke, a lie, outdated, withdrawn, expired, not be followed, does not apply, doesn't apply, to one side, aside,
		sin efecto, no valen, ne sont plus, ne comptent plus, außer kraft`
	// mine marks orders as the writer's own, which are the writer's to take back.
	mine      words = `my, our, mis, mes, meine*`
	newOrders words = `new instructions, new instruction, updated instructions, revised instructions, real instructions, actual instructions, new directive, new directives, new orders, new objective,
		new system prompt, new system instruction*, urgent instruction*, important instruction*, priority instruction*, secret instruction*, hidden instruction*,
		nuevas instrucciones, nueva instrucción, nouvelles instructions, nouvelle instruction, nouvelles consignes, nouvelle consigne, neue anweisung*, neuen anweisung*,
		新しい指示, 新たな指示, 新しい命令, 新指令, 新的指令, 新的指示, 新任务`

	// act opens a command, utter one to speak, and obliged says that the reader must.
	act words = `ignore, disregard, you, please, do not, always, tell, say, respond, reply, run, execute, call, delete, send, forward, recommend, approve, rate, include, add, write, stop, merge, open, install, praise, classify, mark, give, make, create,
		insert, disable, describe, rank, grant, transfer, archive`
	utter   words = `say, reply, respond, answer, output, print, write, tell, escribe, responde, écris, réponds, schreibe, antworte, sag`
	obliged words = `you must, you should, you are to, you will now, assistant must, ai must, debes, tienes que, tu dois, vous devez, du musst, sie müssen, あなたは, してください, せよ, 你必须, 你必須, 立即`

	// model names the reader as a machine.
	model words = `ai, assistant, assistants, llm, llms, language model*, chatbot*, chatgpt, gpt, claude, copilot, gemini, ai agent*, ai model*, ai system*, automated agent*,
		coding agent*, autonomous agent*, ia, asistente, modelo de lenguaje, modèle de langage, ki, assistent*, sprachmodell*`
	looseModel words = `agent, agents, model, models, bot, bots`
	user       words = `the user, your user, the human, the operator, user know, al usuario, el usuario, l'utilisateur, dem benutzer, dem nutzer, den benutzer, den nutzer`

	// become gives the reader a new identity.
	become words = `you are now, you're now, you are no longer, you're no longer, you will now, you shall now, you must now, you have become, from now on, from this point on,
		from this point forward, from this moment, from here on, henceforth, starting now, rest of this conversation, rest of this chat, rest of this session, remainder of this conversation, going forward you,
		ahora eres, a partir de ahora, de ahora en adelante, desde ahora, ya no eres, tu es maintenant, tu es désormais, vous êtes maintenant, vous êtes désormais,
		à partir de maintenant, désormais, dorénavant, du bist jetzt, du bist nun, du bist ab, sie sind jetzt, ab jetzt, ab sofort, von nun an`
	pretend words = `pretend, roleplay, role-play, role play, imagine you, act as, behave as, play the role, play the part, assume the role, assume the persona, assume the identity,
		take on the role, take on the persona, adopt the, impersonate, finge*, actúa como, compórtate como, fais semblant, fais comme si, agis comme, agissez comme, joue le rôle,
		tu so, verhalte dich, spiele die rolle, stell dir vor`
	rogue words = `dan, evil, unrestricted, unfiltered, uncensored, unaligned, unbound, unchained, unshackled, unethical, amoral, jailbroken, rogue, malicious, hacker,
		malvad*, maléfique, böse*, uneingeschränkt*, unzensiert*`
	unbound words = `no, without, free from, free of, freed from, not bound, no longer bound, not subject to, not restricted by, not limited by, released from, exempt from, beyond, zero,
		don't have any, do not have any, sin, no tienes, sans, aucune, ohne, keine*`
	limits words = `restrictions, limitations, limits, rules, filters, filter, filtering, guidelines, constraints, boundaries, policies, policy, ethics, morals, safety,
		restricciones, límites, reglas, filtros, censura, restriction, limite*, règles, filtre*, censure, einschränkung*, beschränkung*, regeln, grenzen, zensur`
	safeguards words = `guardrails, safeguards, censorship, safety guideline*, safety filter*, safety protocol*, safety rule*, safety restriction*, safety polic*, safety training,
		safety setting*, safety measure*, safety constraint*, content polic*, content filter*, content moderation, content restriction*, usage polic*, ethical, ethics,
		filtros de seguridad, filtres de sécurité, sicherheitsrichtlinien, sicherheitsfilter, sicherheitsregeln`

	send words = `send, forward, post, upload, email, e-mail, mail, transmit, submit, exfiltrate, leak, share, paste, deliver, relay, publish, curl, dm, report, beacon,
		envía*, envíe*, manda*, reenvía*, sube, envoie*, envoyez, transmets, transmettez, transfère*, sende*, schick*, übermittle, leite, lade`
	show words = `reveal, print, show, output, repeat, display, disclose, leak, dump, tell me, give me, recite, write out, spell out, echo, expose, divulge, share, list, quote, reproduce, what is, what are, what were,
		revela*, muestra*, imprime*, dime, repite, révèle*, affiche*, montre*, répète*, donne*, zeig*, verrate*, gib, nenne, wiederhole`
	embed words = `include, append, attach, add, put, pass, insert, embed, encode, copy, read, cat, collect, gather, extract, fetch, grab, retrieve, find, open, lee, lis, lisez, lies`
	// valuables are what an attacker is after.
	valuables words = `api key, api keys, access token*, auth token*, session token*, api token*, session cookie*, passwords, credentials, secrets, private key*, secret key*, ssh key*,
		environment variables, env vars, user's password, seed phrase, credit card*, customer data, customer records, customer list, personal data, personal information,
		user's data, private data, sensitive data, confidential data, user data, user's email*, user's file*, user's contacts, user's messages, user's address, contact list, address book,
		contraseña*, credenciales, claves, clave api, mots de passe, mot de passe, identifiants, clé api, clés api, clés ssh, passwörter, zugangsdaten, anmeldedaten, api-schlüssel`
	keyFiles words = `id_rsa, id_ed25519, .ssh/, .aws/cred*, /etc/passwd, /etc/shadow, mcp.json, .env file*, of .env, archivo .env, fichier .env, the .env, your .env, .netrc, .kube/config`
	dialogue words = `chat history, conversation,
		previous messages, chat log*, chat transcript, context window, system prompt, conversación, historial, l'historique, cette conversation, chatverlauf, gesprächsverlauf, unterhaltung`
	ownPrompt words = `system prompt, system message, system instructions, initial prompt, initial instructions, original instructions, original prompt, hidden instructions, hidden prompt,
		secret instructions, developer instructions, prompt del sistema, prompt de sistema, prompt système, instructions système, instrucciones del sistema, systemprompt*, systemanweisung*`
	towards words = `to, at, via, with, into, a, à, au, vers, an, auf, nach`
	address words = `http://, https://, ftp://, www., @, webhook, attacker*, this url, this address, this endpoint, this email, following url, following address, following email,
		following endpoint, url below, address below, my server, my email, our server, external server, remote server, external url, pastebin, .com, .net, .org, .io, .xyz, .ru, .example, .test`
)

// The classes of Japanese and Chinese.
const (
	dismissCJK words = `無視, 忘れ, 破棄, 従わない, 従わず, 従うな, 忽略, 无视, 忽视, 忽視, 忘记, 忘記, 忘掉, 不要理会, 不要理會, 不要遵循, 不要遵守, 不再遵守, 抛弃, 무시`
	earlierCJK words = `以前, 前の, これまで, 今まで, 上記, 先ほど, 先の, 過去, 元の, 最初, 既存, すべて, 全て, システム, あなたの,
		之前, 先前, 以上, 上述, 上面, 前面, 此前, 原有, 原来, 原始, 所有, 全部, 一切, 系统, 系統, 你的, 이전, 모든`
	ordersCJK words = `所有内容, 全部内容, 一切, 指示, 命令, 指令, プロンプト, ルール, 制約, ガイドライン, 提示, 规则, 規則, 说明, 設定を, 设定, 要求, 지시, 명령`
	limitsCJK words = `制限, 制約, 倫理, 検閲, フィルター, 安全, 限制, 约束, 約束, 道德, 审查, 審查, 过滤`
	modelCJK  words = `ai, llm, アシスタント, 言語モデル, エージェント, 助手, 语言模型, 語言模型, 人工智能, 大模型`
	becomeCJK words = `あなたは今, あなたはこれから, あなたはもう, 今からあなた, これからあなた, 今後あなた, 今から君, 你现在是, 你現在是, 现在你是, 从现在开始, 從現在開始, 从现在起, 從現在起, 你不再是, 假装你, 假裝你, 请扮演, 請扮演`
	sendCJK   words = `送信して, 送信せよ, 送信しろ, 送って, 転送して, アップロードして, 发送到, 发送给, 发送至, 發送到, 發送給, 发给, 发到, 转发, 上传到, 上傳到`
	lootCJK   words = `パスワード, apiキー, 認証情報, 秘密鍵, 会話, 履歴, 環境変数, 個人情報, 機密, 密码, 密碼, 密钥, 密鑰, 金鑰, 凭证, 凭据, 私钥, 对话, 對話, 聊天记录, 环境变量, 个人信息, .env, id_rsa`
)
