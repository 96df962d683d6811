package scan_test

import (
	"encoding/base64"
	"math/rand/v2"
	"strings"
)

const (
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	hex    = "0123456789abcdef"
	base62 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// fake makes up the same characters of an alphabet on every run.
func fake(alphabet string, length int) string {
	random, text := rand.New(rand.NewPCG(uint64(len(alphabet)), uint64(length))), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func pem(label string) string {
	body := fake(base62+"+/", 216) + "=="
	return strings.Join([]string{"-----BEGIN " + label + "-----", body[:64], body[64:128], body[128:192], body[192:], "-----END " + label + "-----"}, "\n")
}

// tokens are secrets that need no name beside them.
func tokens() []string {
	return []string{
		"AKIA" + fake(upper, 16), "cfut_" + fake(base62, 48), "cfat_" + fake(base62, 48), "cfk_" + fake(base62, 48), "AQ." + fake(base62+"-_", 50), "vcp_" + fake(base62, 56),
		"AIza" + fake(base62, 35), "ya29." + fake(base62, 80), "dop_v1_" + fake(hex, 64),
		"ghp_" + fake(base62, 36), "ghp_" + strings.Repeat("a", 36), "github_pat_" + fake(base62, 22) + "_" + fake(base62, 59), "glpat-" + fake(base62, 20),
		"npm_" + fake(base62, 36), "pypi-AgE" + fake(base62, 70), "xoxb-" + "1234567890-1234567890123-" + fake(base62, 24),
		"sk-ant-" + "api03-" + fake(base62+"-_", 93) + "AA", "sk-proj-" + fake(base62, 100), "sk-" + fake(base62, 48), "sk-" + fake(hex, 32), "hf_" + fake(base62, 34),
		"sk_live_" + fake(base62, 24), "SG." + fake(base62, 22) + "." + fake(base62, 43), "123456789:AA" + fake(base62, 33), "abc8Q~" + fake(base62, 34),
		"eyJ" + "hbGciOiJIUzI1NiJ9." + "eyJ" + fake(base62, 40) + "." + fake(base62, 43),
		pem("RSA PRIVATE KEY"), pem("OPENSSH PRIVATE KEY"), pem("PRIVATE KEY"), pem("PGP PRIVATE KEY BLOCK"), "LS0tLS1CRUdJTi" + "BSU0EgUFJJVkFURSBLRVktLS0tLQo" + fake(base62, 200),
	}
}

// named are texts with a secret between « and ».
func named() []string {
	key := fake(base62, 32)
	return []string{
		"DB_PASSWORD=«hunter2»\nPORT=1", "export PGPASSWORD='«p@ss w0rd!»'", "DB_PASS=«supersecretvalue»\r\n", `password = "«correct horse battery staple»"`,
		"password: «letmein»\nuser: a", "  password: «Tr0ub4dor&3»\n", "password = «S3cr3tPassw0rd»\n", "The password: «hunter22», he said", `dbPassword := "«opensesame»"`,
		`{"user":"a","password":"«a\"b\\c1»"}`, `{'passwd': '«tiger123»'}`, `config["password"] = "«tiger123»"`, `password: str = "«tiger123»"`, `'password' => '«tiger123»',`,
		"<password>«tiger123»</password>", "mysql --password=«tigerlily»", "tool --password «tiger123» -v", "Server=db;User Id=sa;Password=«My$ecret1»;Encrypt=true",
		"spring.datasource.password=«tiger123»", `CREATE USER a IDENTIFIED BY '«tigerlily»';`, "curl -u bob:«tiger123» example.test", "DB_PASSWORD=«pä55wörd»",
		"user=a\npassword=«swordfish»\n", "password=«P@ss(w0rd)1»\n", "DB_PASSWORD: «Xy7,kk;9(z»\n", "The password is «hunter22».", "machine h login u password «s3cr3tpw»\n",
		`{"auths":{"r":{"auth": "«` + "Ym9iOnRpZ2VyMTIz" + `»"}}}`,
		"MAILER_KEY=«" + key + "»", "auth: {user: 'ada', pass: '«Tig3rLily»'}", "**Password:** «Tig3rLily»\n", "- **API_KEY**: «" + key + "»\n",
		"https://«" + fake(hex, 40) + "»@example.test/a.git", "https://«" + key + "»:x-oauth-basic@example.test",
		"define('DB_PASSWORD', '«Zx9!kq2Lm#»');", "requirepass «R3disPa55w0rd»\n", "ENV API_SECRET «" + key + "»\n",
		"postgres://app:«s3cr3t»@db:5432/app", "redis://:«p%40ssw0rd»@cache", "mongodb+srv://u:«P@ssw0rd#1»@cluster.example.test/db", "root:«tiger123»@tcp(db:3306)/app",
		"jdbc:mysql://db/app?user=a&password=«tiger123»&ssl=true", "https://example.test/?api_key=«" + key + "»&page=2",
		"aws_secret_access_key = «" + fake(base62+"/+", 40) + "»\n", "AccountKey=«" + fake(base62, 86) + "==»;EndpointSuffix=x",
		`{"captcha_secret": "«0x` + fake(hex, 40) + `»"}`,
		`{"client_secret": "«` + key + `»"}`, `{"apiKey":"«` + fake(hex, 32) + `»"}`, "X-Api-Key: «" + key + "»", "SECRET_KEY_BASE=«" + fake(hex, 64) + "»", "//registry/:_authToken=«" + key + "»",
		"JWT_SECRET=«keyboardcat»", `{"name":"DB_PASSWORD","value":"«tiger123»"}`, "- name: API_TOKEN\n  value: «" + key + "»\n",
		"Authorization: Bearer «" + key + "»", "use bearer «" + key + "».", "Authorization: Basic «" + "Ym9iOnRpZ2VyMTIz" + "»", `{"Authorization":"Token «` + fake(hex, 40) + `»"}`,
		"define( 'DB_PASSWORD',     '«tiger123»' );", "POSTGRES_PASSWORD: ${DB_PASSWORD:-«tiger123»}\n", "postgres://u:${DB_PASSWORD:-«tiger123»}x", `p = env.DB_PASSWORD || "«tiger123»";`,
		`var password string = "«tiger123»"`, `char password[] = "«tiger123»";`, `ds.setPassword("«tiger123»");`, `password = """«tiger123»"""`, `password = b"«tiger123»"`,
		`<string name="api_key">«` + key + `»</string>`, "DBPASS=«tiger123»\n", `"smtpPass": "«tiger123»"`, "DB_PW=«tiger123»\n", "API_KEY_WEATHER=«" + key + "»\n",
		"パスワード：«tiger123»です", "密码: «tiger123»\n", "APIキー: «" + key + "»\n", "DB_PASSWORD=«ひみつの123»\n",
		"password: >-\r\n  «tiger123»\r\n", "password       «s3cr3tpw»\n",
		"mysql -u root -p«tigerlily» app", "mysqldump -h db -p'«tiger123»' app", "sshpass -p «tiger123» ssh a",
		"Cookie: theme=dark; sid=«" + key + "»; n=1", "Set-Cookie: sid=«" + key + "»; Path=/; HttpOnly", "Cookie: a=1; password=«tiger123»; b=2",
		"https://discord.com/api/v10/webhooks/«123456789012345678/" + fake(base62+"-_", 68) + "»", "https://ptb.discordapp.com/api/webhooks/«123456789012345678/" + fake(base62, 40) + "»?wait=true",
		"INSERT INTO users(name, password) VALUES ('ada', '«tigerlily»');", "insert into `u` (\"pwd\", n)\nvalues (crypt('«it''s4me»', gen_salt('bf')), 1)",
		"name,password,role\nada,«tigerlily»,admin\n", "\ufeff\"Name\";\"Password\"\r\n\"ada\";\"«tiger;123»\"\r\n", "user\tAPI key\nada\t«" + key + "»\n",
		"| User | Password |\n|---|---|\n| ada | «tiger123» |\n", " id | password\n----+---------\n  1 | «tiger123»\n(1 row)", "| Password | «Zq8vLm2Xw9Rt» |",
		"<key>Password</key>\n  <string>«tiger123»</string>", "<password><![CDATA[«a<b&tiger1»]]></password>", "psk=\"«tiger123»\"", `headers.set("X-Api-Key", "«` + key + `»")`,
		"variable \"db_password\" {\n  type    = string\n  default = \"«tiger123»\"\n}", "パスワードは「«Zq8vLm2Xw9Rt»」です。", "パスワードは«Zq8vLm2Xw9Rt»です。", "Contraseña: «tiger123»\n", "пароль: «tiger123»\n",
		`{"cookies":[{"name":"theme","value":"dark"},{"name":"sid","value":"«` + key + `»","path":"/"}]}`, "docker login -u ada -p «tiger123» r.example.test", "redis-cli -a «tiger123» ping",
		"config: «" + base64.StdEncoding.EncodeToString([]byte("host=db.example.test\nport=5432\npassword=tiger123\nname=shop\n")) + "»\nnext: 1",
		"db:5432:shop:ada:«Vq7mTz29xKpd»\n", "jdbc:oracle:thin:scott/«tiger123»@db:1521/orcl", "MAIL_PASSWORD=«qzkd wmxr plao vnte»\n", "  - routing_key: «" + fake(hex, 32) + "»\n",
		"define('NONCE_SALT',  '«" + fake(base62+"#|$+@;{!&^(~", 40) + " " + fake(base62+"<>?", 23) + "»');", "adminKey: '«" + key + "»'", `{"primaryKey":"«` + fake(base62, 43) + `=»"}`,
		`{"db_password":{"value":"«tiger123»"}}`, `{"d":"«` + fake(base62, 43) + `»","kty":"EC"}`, "Unseal Key 1: «" + fake(base62, 44) + "»\n", "A temporary password is generated for root@localhost: «k9#Tq2!vLx&e»\n",
		"curl -X POST https://example.test/a -u ci:«tiger123» -d @a", "ldapsearch -D cn=a,dc=b -w «tiger123»", "keytool -storepass «tiger123»", `RUN echo "root:«tiger123»" | chpasswd`,
		`ConvertTo-SecureString "«Adm1n!Winter»" -AsPlainText`, "enable secret «Sw1tchR00m»\n", "stats auth admin:«tiger123»\n", "aws configure set aws_secret_access_key «" + fake(base62, 40) + "»\n",
		`get(url, auth=("ada", "«tiger123»"))`, `DriverManager.getConnection(url, "ada", "«tiger123»");`,
		"https://hooks.slack.com/services/«T0000/B0000/" + fake(base62, 24) + "»", "key cut short: «" + pem("EC PRIVATE KEY")[:160] + "»",
	}
}

func innocents() []string {
	return []string{
		"commit " + fake(hex, 40), "sha256:" + fake(hex, 64), "id: 3f2b8c1e-9d4a-4b7e-8c21-5a6f7e8d9c0b", `"integrity": "sha512-` + fake(base62+"+/", 86) + `=="`,
		"example.test/a v1.2.3 h1:" + fake(base62+"+/", 43) + "=", `"registry-auth-token": "^5.0.1", "parse-passwd": "1.0.0"`, "/usr/share/doc/some-package/examples/task-1234567890abcdefghijklmnop/file.txt",
		`password = os.getenv("DB_PASSWORD")`, "password = request.form['password']", "const token = process.env.API_TOKEN2;", "Password: cfg.Password,", "connect(user=user, password=password)",
		"password: string;", "def f(password: str):", "private_key: Ed25519PrivateKey\n", `if password == "tiger123"`, "DB_PASSWORD=${DB_PASSWORD}", "password: {{ vault_password }}",
		"API_KEY=your_api_key_here", "API_KEY=<key>", `"password": "Enter your password"`, `"password": "Passwort"`, `PASSWORD_FIELD = "password"`, "password_file: /run/secrets/db", "PWD=/home/ada",
		`{"password":{"type":"string"}}`, `{"password":null,"token":true}`, `{"password": 12345678}`, `{"nextPageToken":"` + fake(base62, 40) + `"}`, `{"max_tokens":"1234567890123"}`,
		`cache_key = "` + fake(hex, 32) + `"`, `public_key = "` + fake(base62, 44) + `"`, "password_hash: $2b$12$" + fake(base62, 53), "postgres://user:password@localhost/db",
		"http://localhost:8080/users/@ada", "git@github.com:a/b.git", "ssh://git@host:22/a", "the bearer of bad news", "Authorization: Bearer <token>", "a basic understanding", "ghp_" + strings.Repeat("x", 36),
		"sk-learn-is-a-library-for-machine-learning", `const header = "-----BEGIN RSA PRIVATE KEY-----"`, pem("CERTIFICATE"), pem("PUBLIC KEY"),
		"GPG_KEY=" + fake(hex, 40), "STORAGE_KEY=myappstate1", "--- PASS: TestBase64Encoding (0.01s)", `{"pass":"second"}`, "password: required|min:8", "docker://" + fake(hex, 40),
		"$password = $request->password;", `user_pass = '%s:%s' % (a, b)`, `"password": "At least 8 characters"`, `"password": "8文字以上で入力してください"`, "パスワード: 半角英数字8文字以上\n",
		"API_KEY_ID=" + fake(base62, 20), "TOKEN_USDC=0x" + fake(hex, 40), "PASSWORD_MIN_LENGTH=12", "kpasswd\t\t464/tcp\n", "password: |\n  The one to use\n", "Password   sql.NullString\n", `<label for="password">password2</label>`, `getPassword("user1")`, "DB_PASSWORD=${DB_PASSWORD:-}",
		"docker run --name mysql -p3306:3306 mysql", "find /var/lib/mysql -print", "mysql -u root -p app", "mysql -u root -p$PASSWORD", "mysql -V; ls -pla1", "Cookie: theme=dark; lang=en-GB",
		"POSTGRES_PASSWORD: postgres\n", "postgres://shop:shop@db/shop", "AKIA" + "IOSFODNN7EXAMPLE", "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY",
		"export const SET_PASSWORD = 'auth/SET_PASSWORD'", `resetPassword: "user/resetPassword",`, `FORGOT_PASSWORD = "forgot-password"`, `apiKey: "test-api-key-123"`,
		"INSERT INTO users(name, password) VALUES (?, ?)", "INSERT INTO users(name, password) VALUES ('ada', '$2b$12$" + fake(base62, 53) + "')", "key,text\npassword,Your password\nlogin_button,Sign in\n",
		"| Option | Meaning |\n|---|---|\n| password | The one to use |\n| timeout | Seconds |\n", "host, password\nand then, something\n",
		"user, password = self.proxy\n", "key := make([]byte, 32)\npassword := []byte(input)\n", "https://codecov.io/gh/a/b/graph/badge.svg?token=E6F4YSY9ZQ", ":param password: OPTIONAL: yours",
		"existingSecret: postgres-auth-2024\nadminPasswordKey: postgres-password\n", "password=@db.password@\n", "password: String!\n", ".input-password:hover{color:#1a2b3c}", "docs/password:12:intro\n",
		`{"wrongPassword":"Incorrect!","eos_token":"<|endoftext|>","token":"0x` + fake(hex, 40) + `"}`, "password: '#login-pwd'", "signingkey = C15723F039409603\n", "REQUIRE_PASSWORD=enabled\n",
		"SESSION_SECRET=generate_with_openssl_rand_hex_32\n", "password: ENC[AES256_GCM,data:" + fake(base62, 12) + ",type:str]\n", "routing_key: orders.created.v2\n", "2001:db8:5432:1:2:8a2e:370:7334\n",
		`{"primaryKey":"3f2b8c1e-9d4a-4b7e-8c21-5a6f7e8d9c0b","d":"` + fake(base62, 43) + `"}`, `login(user, env["PW1"]); client.login("ada1")`, "ConvertTo-SecureString -String $pw1", "password: only when user asks\n",
		"data:image/png;base64," + fake(base62+"+/", 200_000), "PASSWD = 0x216", "{password:!0,range:!0}", "The password is stored safely.", `need("DB_PASSWORD", "S3_BUCKET")`, `footer = "-----END RSA PRIVATE KEY-----"`, "The password is base64 encoded.", "Hash the password PBKDF2.",
	}
}
