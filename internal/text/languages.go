package text

import (
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

type language struct {
	code     string
	english  bool // stemmed by stemEnglish
	snowball func(*snowballstem.Env) bool
	// splitsAtApostrophe is for languages that join articles or endings with one: l'avion, Ankara'da.
	splitsAtApostrophe bool
	stopWords          string
}

// languageName returns the key in languages that a name or code stands for.
func languageName(given string) string {
	given = strings.ToLower(given)
	if given == "" {
		return "english"
	}
	for name, lang := range languages {
		if lang.code == given {
			return name
		}
	}
	return given
}

// The stop words are function words only, and few, since a stop word can never be found.
// Stored indexes depend on these lists: a change to one is a change of format.
var languages = map[string]language{
	"none": {},
	"arabic": {
		code: "ar", snowball: arabic.Stem,
		stopWords: `في من على إلى عن مع أن إن أو ثم لا ما لم لن قد هذا هذه ذلك تلك التي الذي الذين هو هي هم كان كانت
			و ف ب ل`,
	},
	"danish": {
		code: "da", snowball: danish.Stem,
		stopWords: `af at de dem den der det du efter eller en er et for fra han har hun hvad hvor i ikke jeg med
			men og om på sig som til var vi`,
	},
	"dutch": {
		code: "nl", snowball: dutch.Stem,
		stopWords: `aan als bij dan dat de deze die dit door een en er heeft het hij ik in is je maar met naar niet
			of om ook op te tot uit van voor was wat werd wordt ze zijn`,
	},
	"english": {
		code: "en", english: true,
		stopWords: `a an and are as at be been but by did do does for from had has have he her his how if in into is
			it its no not of on or she such that the their then there these they this to was were what when
			where which who why with`,
	},
	"finnish": {
		code: "fi", snowball: finnish.Stem,
		stopWords: `ei eivät että hän he ja jo joka jos kanssa kuin kun me mikä minä mitä mutta myös ne niin nämä
			oli olivat olla on ovat se sekä sen sinä tai te tämä vaan`,
	},
	"french": {
		code: "fr", snowball: french.Stem, splitsAtApostrophe: true,
		stopWords: `à au aux avec c ce ces cet cette d dans de des du elle elles en est et il ils j je l la le les
			leur lui m mais n ne nous on ou où par pas pour qu que qui s sa se ses sont sur t un une vous y`,
	},
	"german": {
		code: "de", snowball: german.Stem,
		stopWords: `aber als am an auch auf aus bei das dass dem den der des die du ein eine einem einen einer eines
			er es für hat ich im in ist mit nach nicht oder sich sie sind und vom von war was wie wir wird
			wurde zu zum zur`,
	},
	"hungarian": {
		code: "hu", snowball: hungarian.Stem,
		stopWords: `a az azt be csak de egy el és ez ezt fel ha hogy is ki már meg mint nem ő pedig sem vagy van
			volt`,
	},
	"irish": {
		code: "ga", snowball: irish.Stem, splitsAtApostrophe: true,
		stopWords: `a ach ag agus an ar as b ba chun d de den do don é faoi go í iad is le leis m na ná ní nó ó sa
			sé seo sí sin tá`,
	},
	"italian": {
		code: "it", snowball: italian.Stem, splitsAtApostrophe: true,
		stopWords: `a ad agli ai al all alla alle anche che chi come con d da dai dal dall dalla degli dei del dell
			della delle di e è ed gli ha i il in l la le lo ma nei nel nell nella non o per si sono su sul
			sull sulla un una uno`,
	},
	"norwegian": {
		code: "no", snowball: norwegian.Stem,
		stopWords: `at av de den denne der det du eller en er et etter for fra han har hun hva hvor i ikke jeg med
			men og om på seg som til var vi å`,
	},
	"portuguese": {
		code: "pt", snowball: portuguese.Stem,
		stopWords: `a à ao aos as às com como da das de do dos e é ela ele em eu foi mas na nas não no nos o os ou
			para pela pelo por que se seu sua um uma`,
	},
	"romanian": {
		code: "ro", snowball: romanian.Stem,
		stopWords: `a acest această al ale au ca că care ce cu dar de din e ea ei el este fost în la lui nu o pe
			pentru prin sau să se sunt și şi un unei unui`,
	},
	"russian": {
		code: "ru", snowball: russian.Stem,
		stopWords: `а без бы был была были было в во вы да для до его ее её же за и из или их к как ко ли мы на не
			но о об он она они оно от по при с со так то ты у что это я`,
	},
	"spanish": {
		code: "es", snowball: spanish.Stem,
		stopWords: `a al como con cual de del el él ella en es esta este fue ha la las le les lo los no o para pero
			por que qué quien se sin son su sus un una unas unos y`,
	},
	"swedish": {
		code: "sv", snowball: swedish.Stem,
		stopWords: `att av de den denna det du efter eller en ett för från han har hon i inte jag med men och om på
			sig som till vad var vi är`,
	},
	"tamil": {
		code: "ta", snowball: tamil.Stem,
		stopWords: `அது அந்த அல்லது ஆனால் இது இந்த உள்ள என என்ற என்று ஒரு மற்றும் மேலும்`,
	},
	"turkish": {
		code: "tr", snowball: turkish.Stem, splitsAtApostrophe: true,
		stopWords: `ama bir bu da dan de den gibi için ile ın in ise ki mi mı ne nin nın o ta te şu ve veya ya ye`,
	},
}
