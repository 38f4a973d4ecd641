package figure

import (
	"bytes"
	"image/color"
	"math"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Panel is one plot of lines. Its vertical axis is logarithmic.
type Panel struct {
	Title, X, Y string
	// LogX makes the horizontal axis logarithmic. Otherwise it is a recall, and ends at 1.
	LogX bool

	names  []string
	points map[string]plotter.XYs
}

// Add extends the named line. A point that a logarithmic axis cannot show is left out.
func (p *Panel) Add(line string, x, y float64) {
	if !(y > 0) || math.IsInf(y, 0) || math.IsNaN(x) || p.LogX && x <= 0 {
		return
	}
	if p.points == nil {
		p.points = map[string]plotter.XYs{}
	}
	if p.points[line] == nil {
		p.names = append(p.names, line)
	}
	p.points[line] = append(p.points[line], plotter.XY{X: x, Y: y})
}

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.RGBA{
	{213, 94, 0, 255}, {0, 114, 178, 255}, {0, 158, 115, 255}, {90, 90, 90, 255},
	{204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255},
}

const (
	panelWidth, panelHeight = 11 * vg.Centimeter, 8 * vg.Centimeter
	legendWidth             = 3.5 * vg.Centimeter
	panelsAcross            = 2
)

// WriteSVG draws the panels that have points, side by side under one legend. It writes nothing
// and returns false if none has.
func WriteSVG(path string, panels ...*Panel) (bool, error) {
	panels = slices.DeleteFunc(slices.Clone(panels), func(p *Panel) bool { return len(p.names) == 0 })
	if len(panels) == 0 {
		return false, nil
	}
	tiles := draw.Tiles{Cols: min(len(panels), panelsAcross), PadX: 16, PadY: 16, PadTop: 8, PadBottom: 8, PadLeft: 8, PadRight: 8}
	tiles.Rows = (len(panels) + tiles.Cols - 1) / tiles.Cols
	svg := vgsvg.New(vg.Length(tiles.Cols)*panelWidth+legendWidth, vg.Length(tiles.Rows)*panelHeight)
	page := draw.New(svg)
	page.SetColor(color.White)
	page.Fill(page.Path())

	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.YOffs = true, true, -24
	var names []string // a name keeps its colour from panel to panel
	for i, panel := range panels {
		p := panel.axes()
		for _, name := range panel.names {
			line, marks, err := plotter.NewLinePoints(panel.points[name])
			if err != nil {
				return false, err
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
				legend.Add(name, line, marks)
			}
			style := slices.Index(names, name)
			line.Color, marks.Color = palette[style%len(palette)], palette[style%len(palette)]
			line.Width, marks.Shape = 1.5, plotutil.Shape(style)
			p.Add(line, marks)
		}
		p.Y.Min, p.Y.Max = p.Y.Min/1.5, p.Y.Max*1.5
		if panel.LogX {
			p.X.Min, p.X.Max = p.X.Min/1.3, p.X.Max*1.3
		} else {
			p.X.Min, p.X.Max = min(p.X.Min, 0.8), 1
		}
		p.Draw(tiles.At(draw.Crop(page, 0, -legendWidth, 0, 0), i%tiles.Cols, i/tiles.Cols))
	}
	legend.Draw(draw.Crop(page, page.Max.X-legendWidth, 0, 0, 0))

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return false, err
	}
	return true, os.WriteFile(path, out.Bytes(), 0o666)
}

func (p *Panel) axes() *plot.Plot {
	axes := plot.New()
	// A label beside a logarithmic axis would be centred by value, and push the plot down.
	axes.Title.Text, axes.X.Label.Text = p.Title+": "+p.Y, p.X
	axes.Y.Scale, axes.Y.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
	if p.LogX {
		axes.X.Scale, axes.X.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	axes.Add(grid)
	return axes
}

// logTicks labels the powers of ten, and their doubles and halves too on a short axis.
func logTicks(lo, hi float64) []plot.Tick {
	var ticks []plot.Tick
	for power := math.Pow(10, math.Floor(math.Log10(lo))); power <= hi; power *= 10 {
		for _, step := range []float64{1, 2, 5} {
			tick := plot.Tick{Value: step * power}
			if step == 1 || hi/lo < 100 {
				tick.Label = grouped.Sprintf("%.*f", max(0, -int(math.Round(math.Log10(power)))), tick.Value)
			}
			if lo <= tick.Value && tick.Value <= hi {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
