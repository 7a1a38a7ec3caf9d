//! A bar for each scene's lead, as SVG.

const ROW: usize = 18;
const LEFT: f64 = 110.0;
/// The scale is logarithmic, with so many pixels to each doubling.
const DOUBLING: f64 = 42.0;
const PANEL: f64 = 6.0 * DOUBLING + 60.0;
const TOP: usize = 30;

/// Each panel is a title and a lead for each scene.
pub fn svg(scenes: &[&str], panels: &[(&str, Vec<Option<f64>>)]) -> String {
    let (width, bottom) = (LEFT + PANEL * panels.len() as f64, TOP + ROW * scenes.len());
    let text = |x: f64, y: usize, anchor: &str, text: &str| {
        format!("<text x='{x:.0}' y='{y}' text-anchor='{anchor}'>{text}</text>")
    };
    let mut parts = vec![
        format!("<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{}'", bottom + 24),
        "font-family='sans-serif' font-size='12'>".into(),
        "<rect width='100%' height='100%' fill='white'/>".into(),
    ];
    let tops = || (TOP..).step_by(ROW);
    parts.extend(tops().zip(scenes).map(|(y, scene)| text(LEFT - 8.0, y + 12, "end", scene)));
    for (index, (title, leads)) in panels.iter().enumerate() {
        let left = LEFT + PANEL * index as f64;
        let at = |lead: f64| left + DOUBLING * lead.log2().clamp(0.0, 6.0);
        parts.push(text(left, TOP - 12, "start", title));
        for mark in [1.0, 2.0, 5.0, 10.0, 20.0, 50.0] {
            parts.push(format!("<path d='M{:.0} {TOP}V{bottom}' stroke='#ddd'/>", at(mark)));
            parts.push(text(at(mark), bottom + 16, "middle", &format!("{mark}x")));
        }
        for (y, lead) in tops().zip(leads).filter_map(|(y, lead)| Some((y, (*lead)?))) {
            let bar = format!("M{left} {}H{:.0}", y + 8, at(lead));
            parts.push(format!("<path d='{bar}' stroke='#3572b0' stroke-width='12'/>"));
            parts.push(text(at(lead) + 4.0, y + 12, "start", &format!("{lead:.1}")));
        }
    }
    parts.join("\n") + "\n</svg>\n"
}
