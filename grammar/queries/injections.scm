((perl) @injection.content
  (#set! injection.language "perl"))

; Without the brackets and their signs.
((inline_perl) @injection.content
  (#offset! @injection.content 0 2 0 -2)
  (#set! injection.language "perl"))
