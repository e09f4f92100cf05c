# What stands for each character in LaTeX.

# In running text. [ and * get braces, as the end of the row before would take them.
text: {
  '#': '\#', '$': '\$', '%': '\%', '&': '\&', '_': '\_', '{': '\{', '}': '\}', '[': '{[}',
  '*': '{*}', '\': '\textbackslash{}', '^': '\textasciicircum{}', '~': '\textasciitilde{}',
  '<': '\textless{}', '>': '\textgreater{}', '|': '\textbar{}', '`': '\textasciigrave{}',
  '"': '\texttt{\char34}', '''': '\textquotesingle{}', '−': '$-$', '–': '\textendash{}',
  '—': '\textemdash{}', '’': '''', '‘': '`', '“': '``', '”': '''''', 'ß': '\ss{}', 'ı': '\i{}',
  'æ': '\ae{}', 'Æ': '\AE{}', 'ø': '\o{}', 'Ø': '\O{}', 'œ': '\oe{}', 'Œ': '\OE{}', 'ł': '\l{}',
  'Ł': '\L{}', '˩': '\textsuperscript{1}', '˨': '\textsuperscript{2}', '˧': '\textsuperscript{3}',
  '˦': '\textsuperscript{4}', '˥': '\textsuperscript{5}',
  }

# The IPA's letters, within the package tipa's \textipa.
ipa: {
  'ʉ': '0', 'ɨ': '1', 'ʌ': '2', 'ɜ': '3', 'ɥ': '4', 'ɐ': '5', 'ɒ': '6', 'ɤ': '7', 'ɵ': '8',
  'ɘ': '9', 'ə': '@', 'ɑ': 'A', 'β': 'B', 'ɕ': 'C', 'ð': 'D', 'ɛ': 'E', 'ɸ': 'F', 'ɣ': 'G',
  'ɦ': 'H', 'ɪ': 'I', 'ʝ': 'J', 'ʁ': 'K', 'ʎ': 'L', 'ɱ': 'M', 'ŋ': 'N', 'ɔ': 'O', 'ʔ': 'P',
  'ʕ': 'Q', 'ɾ': 'R', 'ʃ': 'S', 'θ': 'T', 'ʊ': 'U', 'ʋ': 'V', 'ɯ': 'W', 'χ': 'X', 'ʏ': 'Y',
  'ʒ': 'Z', 'ɡ': 'g', 'ː': ':', 'ɹ': '\textturnr ', 'ɻ': '\textturnrrtail ',
  'ɺ': '\textturnlonglegr ', 'ɽ': '\textrtailr ', 'ʈ': '\textrtailt ', 'ɖ': '\textrtaild ',
  'ɳ': '\textrtailn ', 'ʂ': '\textrtails ', 'ʐ': '\textrtailz ', 'ɭ': '\textrtaill ',
  'ɲ': '\textltailn ', 'ɟ': '\textbardotlessj ', 'ɢ': '\textscg ', 'ɴ': '\textscn ',
  'ʀ': '\textscr ', 'ʙ': '\textscb ', 'ʜ': '\textsch ', 'ʟ': '\textscl ', 'ɶ': '\textscoelig ',
  'ɬ': '\textbeltl ', 'ɮ': '\textlyoghlig ', 'ɫ': '\textltilde ', 'ɰ': '\textturnmrleg ',
  'ʍ': '\textturnw ', 'ʑ': '\textctz ', 'ħ': '\textcrh ', 'ɧ': '\texththeng ',
  'ɚ': '\textrhookschwa ', 'ɝ': '\textrhookrevepsilon ', 'ɞ': '\textcloserevepsilon ',
  'ɓ': '\texthtb ', 'ɗ': '\texthtd ', 'ʄ': '\texthtbardotlessj ', 'ɠ': '\texthtg ',
  'ʛ': '\texthtscg ', 'ʡ': '\textbarglotstop ', 'ʢ': '\textbarrevglotstop ',
  'ʘ': '\textbullseye ', 'ǀ': '\textpipe ', 'ǁ': '\textdoublepipe ', 'ǂ': '\textdoublebarpipe ',
  'ʧ': '\textteshlig ', 'ʤ': '\textdyoghlig ', 'ʦ': '\texttslig ', 'ʣ': '\textdzlig ',
  'ˑ': '\texthalflength ', 'ˈ': '\textprimstress ', 'ˌ': '\textsecstress ',
  '˞': '\textrhoticity ', "\u031a": '\textcorner ', 'ʼ': '''',
  }

# Combining characters, and the commands for them.
accents: {
  "\u0300": '`', "\u0301": '''', "\u0302": '^', "\u0303": '~', "\u0304": '=', "\u0306": 'u',
  "\u0307": '.', "\u0308": '"', "\u030a": 'r', "\u030b": 'H', "\u030c": 'v', "\u0323": 'd',
  "\u0327": 'c', "\u0328": 'textpolhook', "\u0329": 'textsyllabic', "\u032a": 'textsubbridge',
  "\u0325": 'textsubring', "\u032f": 'textsubarch', "\u0330": 'textsubtilde',
  "\u0324": 'textsubumlaut', "\u031d": 'textraising', "\u031e": 'textlowering',
  "\u031f": 'textsubplus', "\u0320": 'textsubbar', "\u0361": 'texttoptiebar',
  }
