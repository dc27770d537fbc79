import pytest

from deepseek_search_core._text.pages import stub_reason, without_noise

PIXELS = "iVBORw0KGgo+/" * 400 + "=="
STUBS = [
    ("潮汐网_看见大海", "潮汐网_看见大海", "title"),
    ("Tides | Harbour", "# Tides\n\nTides | Harbour\n", "title"),
    ("App", "You need to enable JavaScript to run this app.", "JavaScript"),
    (
        "",
        "We're sorry but shop doesn't work properly without JavaScript enabled. "
        "Please enable it to continue.",
        "JavaScript",
    ),
    ("Just a moment...", "Just a moment...\nEnable JavaScript and cookies to continue", "Java"),
    ("", "请启用 JavaScript 后继续访问。", "JavaScript"),
    (
        "",
        "example.com\nVerifying you are human. This may take a few seconds.\n"
        "example.com needs to review the security of your connection.\nRay ID: 8f1",
        "robot",
    ),
    ("", "环境异常\n当前环境异常，完成验证后即可继续访问。\n去验证", "robot"),
    ("Forum", "# Forum\n\nYou must be logged in to view this page.", "login"),
    ("", "Sign in to continue\nEmail\nPassword\nForgot your password?", "login"),
    ("", "请先登录后查看", "login"),
    ("", "Making sure you're not a bot!", "robot"),
    ("App", "Loading...", "placeholder"),
    ("Redirecting", "Redirecting to [/b](https://example.com/b)...", "placeholder"),
    ("", "502 Bad Gateway\nnginx/1.25", "error notice"),
    ("", "Access Denied\nYou don't have permission to access this resource.", "error notice"),
    ("Sign in", "Home\nSign in\nEmail\nPassword\nForgot your password?", "login form"),
]
SHORT_PAGES = [
    ("Status", "All systems are working."),
    ("Is the harbour open?", "Yes"),
    ("", "42"),
    ("Songs", "Just a moment is a song from 1997."),
    ("Hours", "Closed today.\nYou must be logged in to post a comment."),
    ("API", "You must be logged in to use this endpoint. It returns the current user."),
    ("Errors", "404 Not Found\nCheck your request's path."),
    ("Help", "Forgot your password?\nWe will email you a new password."),
    ("Tides", "# Tides\n\nHigh water is at 06:12."),
    ("Help", "To enable JavaScript in Safari, open Settings and choose Security."),
    ("CAPTCHA", "A CAPTCHA is a test that tells people from robots."),
    ("API", "Log in with `tool login`, then run `tool push`."),
    (
        "Notice",
        "The harbour closes on 3 May for dredging, and reopens on 9 May. Boats may use the "
        "north quay meanwhile, free of charge.\nPlease log in to view comments.",
    ),
    (
        "公告",
        "港口将于五月三日关闭疏浚，五月九日重新开放。期间船只可以免费停靠北码头。请登录后评论。",
    ),
]


@pytest.mark.parametrize(("title", "text", "named"), STUBS)
def test_a_notice_is_named(title, text, named):
    assert named in stub_reason(title, text)


@pytest.mark.parametrize(("title", "text"), SHORT_PAGES)
def test_a_short_page_is_a_page(title, text):
    assert stub_reason(title, text) is None


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("a\0b", "ab"),
        (f"See ![the quay](data:image/png;base64,{PIXELS}) here.", "See the quay here."),
        (f'A ![](data:image/svg+xml;charset=utf-8;base64,{PIXELS} "t") B', "A  B"),
        (f"Cut off ![](data:image/png;base64,{PIXELS}", "Cut off "),
        (f'A <img alt="x" src="data:image/gif;base64,{PIXELS}" /> B', "A  B"),
        (f"[logo]: data:image/png;base64,{PIXELS}\nProse follows", "[logo]: \nProse follows"),
        ("Write data:image/png;base64,iVBOR... in src.",) * 2,
    ],
)
def test_noise_goes_and_prose_stays(text, clean):
    assert without_noise(text) == clean
